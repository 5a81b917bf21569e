package auth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/howdah-dev/howdah/internal/auth/kerberos"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/token"
)

// AuthorityFile, beside the site files, holds the certificate that signs those of a cluster's nodes.
const AuthorityFile = "ca.pem"

// NewHTTPClient returns a client for the web ports of the cluster that c names,
// and for no others: it shows every server this process's credentials. Give it
// http:// addresses; it uses TLS if the cluster has a certificate.
//
// Borrow, if it is not nil, gets a token for a user whose ticket a server cannot take.
func NewHTTPClient(c *conf.Conf, borrow func(context.Context) (*token.Token, error)) *http.Client {
	l := Login{Conf: c}
	t := &webTransport{Login: l, borrow: borrow, Transport: http.Transport{DisableKeepAlives: true}}
	t.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		return l.Dial(ctx, &net.Dialer{}, address, ANode)
	}
	if authority, err := os.ReadFile(filepath.Join(conf.Dir(), AuthorityFile)); err == nil && !Networked() {
		t.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		t.TLSClientConfig.RootCAs.AppendCertsFromPEM(authority)
	}
	return &http.Client{Transport: t}
}

type webTransport struct {
	http.Transport
	Login
	borrow func(context.Context) (*token.Token, error)
}

func (t *webTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if Networked() { // the dial shows our certificate
		r.URL.Scheme = "http"
		return t.Transport.RoundTrip(r)
	}
	if t.TLSClientConfig != nil || t.Conf.HTTPSOnly() {
		r.URL.Scheme = "https"
	}
	var held *token.Token
	nameNodes, err := t.Conf.NameNodes("")
	if err == nil {
		if held, err = t.Token(nameNodes[0]); err != nil {
			return nil, err
		}
	}
	if held != nil {
		r.Header.Set("Authorization", "Bearer "+held.URLString())
	}
	response, err := t.Transport.RoundTrip(r)
	if err != nil || held != nil || r.Body != nil || response.StatusCode != http.StatusUnauthorized || !t.Conf.UsesKerberos() {
		return response, err
	}
	response.Body.Close()
	proof, err := spnego(r.URL.Hostname())
	if (err != nil || response.Header.Get("WWW-Authenticate") != negotiate) && t.borrow != nil {
		if held, err = t.borrow(r.Context()); err == nil {
			proof = "Bearer " + held.URLString()
		}
	}
	if err != nil {
		return nil, err
	}
	r.Header.Set("Authorization", proof)
	return t.Transport.RoundTrip(r)
}

// spnego returns the Authorization header for one request to a host.
func spnego(host string) (string, error) {
	user, err := kerberos.Current()
	if err != nil {
		return "", err
	}
	if _, err := netip.ParseAddr(host); err == nil {
		host = strings.TrimSuffix(append(hostNames(host), host)[0], ".")
	}
	ticket, err := user.Negotiate(host)
	return negotiate + " " + base64.StdEncoding.EncodeToString(ticket), err
}
