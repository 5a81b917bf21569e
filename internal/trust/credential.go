package trust

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/durable"
)

const (
	// CredentialFile is the name of a node's [Credential] in its folder.
	CredentialFile = "credential.json"
	// formatVersion is that of the credential, the registry's rows and the control protocol.
	formatVersion = 1
)

// A Member is a node as the whole cluster knows it.
type Member struct {
	Name string    `json:"name"` // given by the leader, and never again
	Role auth.Role `json:"role"`
	ID   uint64    `json:"id"` // the number in its name
	Host string    `json:"host"`
	IP   string    `json:"ip"`
	Rack string    `json:"rack,omitempty"`
	// Addresses are by port name. Control is the one at which to reach the node itself.
	Addresses map[string]string `json:"addresses"`
	Control   string            `json:"control"`
}

// A View is what every node and client is told of the cluster.
type View struct {
	Cluster  string            `json:"cluster"`
	Revision uint64            `json:"revision"`
	Roots    [][]byte          `json:"roots"` // oldest first
	ShutOut  []string          `json:"shutOut,omitempty"`
	Masters  []Member          `json:"masters"`
	Settings map[string]string `json:"settings"`
}

// RootsPEM returns the authorities' certificates, for clients of HTTPS.
func (v View) RootsPEM() (text []byte) {
	for _, root := range v.Roots {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root})...)
	}
	return text
}

// A Credential is all that a node needs to take its place again.
type Credential struct {
	Version int      `json:"version"`
	Self    Member   `json:"self"`
	Key     []byte   `json:"key"`
	Chain   [][]byte `json:"chain"`
	View    View     `json:"view"`
	// Authority is the newest. Only masters hold it.
	Authority *authority `json:"authority,omitempty"`
}

func readCredential(dir string) (c Credential, err error) {
	path := filepath.Join(dir, CredentialFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return c, err
	}
	err = json.Unmarshal(data, &c)
	if c.Version > formatVersion {
		return c, fmt.Errorf("%s has version %d and this Howdah reads up to %d; use a newer Howdah", path, c.Version, formatVersion)
	}
	if err == nil {
		_, err = c.parse()
	}
	if err != nil {
		return c, fmt.Errorf("%s is damaged: %w; restore it, or remove it and join again with a new secret", path, err)
	}
	return c, nil
}

func (c Credential) write(dir string) error {
	return durable.Replace(filepath.Join(dir, CredentialFile), append(must(json.MarshalIndent(c, "", "  ")), '\n'), 0o600)
}

// parsed is a credential ready for handshakes. It never changes.
type parsed struct {
	Credential
	certificate tls.Certificate
	roots       *x509.CertPool
	generation  int // of the newest root
}

func (c Credential) parse() (*parsed, error) {
	if len(c.Chain) == 0 || len(c.View.Roots) == 0 || c.Self.Role == auth.Master && c.Authority == nil {
		return nil, errors.New("it lacks a certificate or an authority")
	}
	leaf, leafErr := x509.ParseCertificate(c.Chain[0])
	key, keyErr := x509.ParsePKCS8PrivateKey(c.Key)
	if err := cmp.Or(leafErr, keyErr); err != nil {
		return nil, err
	}
	p := &parsed{Credential: c, certificate: tls.Certificate{Certificate: c.Chain, PrivateKey: key, Leaf: leaf}, roots: x509.NewCertPool()}
	for _, data := range c.View.Roots {
		root, err := x509.ParseCertificate(data)
		if err != nil {
			return nil, err
		}
		p.roots.AddCert(root)
		p.generation = generationOf(root)
	}
	return p, nil
}

// needsRenewal leaves half of a certificate's life for the leader to be reached in.
func (p *parsed) needsRenewal(now time.Time) bool {
	return lifeLeft(p.certificate.Leaf, now) < 0.5 || generationOf(p.certificate.Leaf) < p.generation
}

func (v View) controlAddresses() (addresses []string) {
	for _, master := range v.Masters {
		addresses = append(addresses, master.Control)
	}
	return addresses
}
