package trust

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
)

const (
	authorityLifetime = 10 * 365 * 24 * time.Hour
	// A certificate is valid from before it is made, for clocks that are behind.
	backdate = time.Hour
	// maxSuccession is how many rotations a node may sleep through and still know its masters.
	maxSuccession = 8
)

// An authority is one generation of the key that signs a cluster's certificates.
type authority struct {
	Generation int       `json:"generation"`
	Made       time.Time `json:"made"`
	Root       []byte    `json:"root"`
	// Succession is Root as signed by the generation before, and then that
	// one's succession. It lets those who trust an older root trust this one.
	Succession [][]byte `json:"succession"`
	Key        []byte   `json:"key"`
}

// A keyPair is a private key in PKCS #8 and its public half in PKIX.
type keyPair struct{ private, public []byte }

func newKeyPair() keyPair {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	return keyPair{must(x509.MarshalPKCS8PrivateKey(key)), must(x509.MarshalPKIXPublicKey(key.Public()))}
}

// must is for calls that can fail only by a bug of ours.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A fingerprint stands for a public key or a secret.
type fingerprint = [sha256.Size]byte

func keyOf(certificate *x509.Certificate) fingerprint {
	return sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
}

// newAuthority makes the generation after previous, which is nil for the first.
func newAuthority(cluster string, previous *authority, now time.Time) (*authority, error) {
	pair := newKeyPair()
	a := &authority{Generation: 1, Made: now, Key: pair.private}
	if previous != nil {
		a.Generation = previous.Generation + 1
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Howdah authority", Organization: []string{cluster}, SerialNumber: strconv.Itoa(a.Generation)},
		NotBefore:             now.Add(-backdate),
		NotAfter:              now.Add(authorityLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	key := must(x509.ParsePKCS8PrivateKey(pair.private)).(crypto.Signer)
	a.Root = must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	if previous == nil {
		a.Succession = [][]byte{a.Root}
		return a, nil
	}
	chain, err := previous.sign(template, pair.public)
	a.Succession = chain[:min(len(chain), maxSuccession)]
	return a, err
}

// sign returns a new certificate and the succession that vouches for it.
func (a *authority) sign(template *x509.Certificate, publicKey []byte) ([][]byte, error) {
	root, rootErr := x509.ParseCertificate(a.Root)
	key, keyErr := x509.ParsePKCS8PrivateKey(a.Key)
	if err := cmp.Or(rootErr, keyErr); err != nil {
		return nil, fmt.Errorf("the cluster's authority is damaged: %w", err)
	}
	public, err := x509.ParsePKIXPublicKey(publicKey)
	if err != nil {
		return nil, fmt.Errorf("the key to be certified is damaged: %w", err)
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, root, public, key)
	return slices.Concat([][]byte{signed}, a.Succession), err
}

// issue certifies a member's key. The host is there for browsers; nodes go by name and role.
func (a *authority) issue(cluster string, m Member, publicKey []byte, now time.Time, lifetime time.Duration) ([][]byte, error) {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: m.Name, Organization: []string{cluster}, OrganizationalUnit: []string{string(m.Role)}},
		NotBefore:   now.Add(-backdate),
		NotAfter:    now.Add(lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range slices.Compact([]string{m.Host, m.IP}) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if host != "" {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return a.sign(template, publicKey)
}

// verify checks that a chain led to one of the roots at some moment, and says whose it is.
func verify(chain []*x509.Certificate, roots *x509.CertPool, at time.Time) (auth.Caller, error) {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), CurrentTime: at}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return auth.Caller{}, err
	}
	subject := chain[0].Subject
	role := auth.Role(first(subject.OrganizationalUnit))
	if role != auth.Master && role != auth.Worker && role != auth.Operator {
		return auth.Caller{}, fmt.Errorf("it has the unknown role %q", role)
	}
	return auth.Caller{User: auth.Self(), Owner: true, Role: role, Node: subject.CommonName}, nil
}

// issuedAt is a moment at which a certificate's chain was valid, whatever our clock says.
func issuedAt(certificate *x509.Certificate) time.Time { return certificate.NotBefore.Add(backdate) }

// lifeLeft is the part of a certificate's life that is still to come.
func lifeLeft(certificate *x509.Certificate, now time.Time) float64 {
	return float64(certificate.NotAfter.Sub(now)) / float64(certificate.NotAfter.Sub(issuedAt(certificate)))
}

func clusterOf(certificate *x509.Certificate) string { return first(certificate.Subject.Organization) }

func generationOf(certificate *x509.Certificate) int {
	generation, _ := strconv.Atoi(certificate.Issuer.SerialNumber) // a stranger's has none
	return generation
}

func first(values []string) string { return cmp.Or(values...) }
