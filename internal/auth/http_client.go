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
func NewHTTPClient(c *conf.Conf) *http.Client {
	l := Login{Conf: c}
	t := &webTransport{Login: l, Transport: http.Transport{DisableKeepAlives: true}}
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
	if err != nil || held != nil || r.Body != nil || response.StatusCode != http.StatusUnauthorized || response.Header.Get("WWW-Authenticate") != negotiate {
		return response, err
	}
	response.Body.Close()
	user, err := kerberos.Current()
	if err != nil {
		return nil, err
	}
	host := r.URL.Hostname()
	if _, err := netip.ParseAddr(host); err == nil {
		host = strings.TrimSuffix(append(hostNames(host), host)[0], ".")
	}
	ticket, err := user.Negotiate(host)
	if err != nil {
		return nil, err
	}
	r.Header.Set("Authorization", negotiate+" "+base64.StdEncoding.EncodeToString(ticket))
	return t.Transport.RoundTrip(r)
}
