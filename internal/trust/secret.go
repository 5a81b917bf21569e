package trust

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
)

// Client is the role of a secret that only fetches a cluster's settings.
const Client auth.Role = "client"

const secretPrefix = "howdah1"

// A Secret admits nodes of one role, and tells them the cluster from an impostor.
// It is written "howdah1.ROLE.CLUSTER.BASE64", the last being the pin and the password.
type Secret struct {
	Role     auth.Role
	Cluster  string
	pin      fingerprint // of the authority's key
	password [24]byte
}

func newSecret(role auth.Role, cluster string, a *authority) (Secret, error) {
	root, err := x509.ParseCertificate(a.Root)
	if err != nil {
		return Secret{}, err
	}
	s := Secret{Role: role, Cluster: cluster, pin: keyOf(root)}
	rand.Read(s.password[:])
	return s, nil
}

// ParseSecret reads what "howdah cluster invite" printed. Its errors repeat none of the text.
func ParseSecret(text string) (s Secret, err error) {
	parts := strings.Split(strings.TrimSpace(text), ".")
	if len(parts) != 4 || parts[0] != secretPrefix {
		return s, errors.New(`that is not a join secret, which starts with "` + secretPrefix + `."; make one on a master with "howdah cluster invite"`)
	}
	data, err := base64.RawURLEncoding.DecodeString(parts[3])
	if err != nil || len(data) != len(s.pin)+len(s.password) {
		return s, errors.New("the join secret is cut short or damaged; copy the whole line again")
	}
	s.Role, s.Cluster = auth.Role(parts[1]), parts[2]
	copy(s.password[:], data[copy(s.pin[:], data):])
	return s, nil
}

func (s Secret) reveal() string {
	data := base64.RawURLEncoding.EncodeToString(slices.Concat(s.pin[:], s.password[:]))
	return strings.Join([]string{secretPrefix, string(s.Role), s.Cluster, data}, ".")
}

// String keeps a secret out of logs.
func (s Secret) String() string {
	return fmt.Sprintf("a %s's secret for cluster %s", s.Role, s.Cluster)
}

// checkMaster accepts the chain of a master under the pinned authority.
func (s Secret) checkMaster(chain []*x509.Certificate) error {
	if theirs := clusterOf(chain[0]); theirs != s.Cluster {
		return fmt.Errorf("%w: it is in cluster %q, and the join secret is for %q; check the address, or make a secret on that master", ErrOtherCluster, theirs, s.Cluster)
	}
	roots := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		if keyOf(certificate) == s.pin {
			roots.AddCert(certificate)
		}
	}
	server, err := verify(chain, roots, issuedAt(chain[0]))
	if err != nil {
		return refusef("it cannot show the authority that the join secret pins, so the secret was not sent; copy the secret again, or make a new one")
	}
	return requireMaster(server)
}

func requireMaster(server auth.Caller) error {
	if server.Role != auth.Master {
		return refusef("it is the %s %s; give the address of a master", server.Role, server.Node)
	}
	return nil
}

// An invitation is what the registry keeps of a secret.
type invitation struct {
	Role    auth.Role `json:"role"`
	Hash    []byte    `json:"hash"`
	Expires time.Time `json:"expires"`
}

func hashOf(password []byte) []byte {
	hash := sha256.Sum256(password)
	return hash[:]
}
