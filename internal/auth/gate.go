package auth

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"

	"github.com/howdah-dev/howdah/internal/auth/kerberos"
	"github.com/howdah-dev/howdah/internal/auth/sasl"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/token"
)

// ErrInvalidToken is wrapped by the refusal of a token. Any other error from
// checking one means that the answer is not known yet.
var ErrInvalidToken = errors.New("the token is refused")

// GateConfig says how a node checks users' credentials.
type GateConfig struct {
	Conf *conf.Conf
	// LookUp returns whom a token's identifier stands for, and its password. Only a master has it.
	LookUp func(ctx context.Context, identifier []byte) (Caller, []byte, error)
	// Verify returns whom a whole token stands for.
	Verify func(ctx context.Context, t token.Token) (Caller, error)
}

// A Gate is what a node's servers know about users' credentials. A nil Gate
// knows none. It is safe for concurrent use.
type Gate struct {
	GateConfig
	// Kerberos is nil unless this node accepts it.
	Kerberos *kerberos.Acceptor
	// Principal is the one that RPC clients are told to get a ticket for.
	Principal kerberos.Principal

	principals map[string]kerberos.Principal // by the name of the setting
	rules      *kerberos.Rules
}

// NewGate reads the keytabs, and fails if the settings promise what this node cannot do.
func NewGate(config GateConfig) (g *Gate, err error) {
	g = &Gate{GateConfig: config}
	if g.Conf.HTTPSOnly() && !Networked() {
		return nil, errors.New("HTTPS_ONLY needs a certificate, and a local cluster has none, since its traffic stays on this machine; remove the setting")
	}
	if conf.ShuffleTLS.Get(g.Conf) && !Networked() {
		return nil, fmt.Errorf("%s needs a certificate, and a local cluster has none, since its traffic stays on this machine; remove the setting", conf.ShuffleTLS.Name)
	}
	if !g.Conf.UsesKerberos() {
		return g, nil
	}
	if g.rules, err = nameRules(g.Conf); err != nil {
		return nil, err
	}
	if g.LookUp != nil {
		return g, g.readMasterKeytabs()
	}
	// Workers share the masters' settings, but need no keytab.
	path := conf.HTTPKeytab.Get(g.Conf)
	if _, err = os.Stat(path); err != nil {
		return g, nil
	}
	g.Kerberos, err = kerberos.NewAcceptor([]string{path})
	return g, err
}

func nameRules(c *conf.Conf) (*kerberos.Rules, error) {
	realm := kerberos.DefaultRealm()
	if realm == "" {
		realm = kerberos.ParsePrincipal(conf.NameNodePrincipal.Get(c)).Realm
	}
	rules, err := kerberos.ParseRules(conf.NameRules.Get(c), realm)
	if err != nil {
		return nil, fmt.Errorf("setting %s: %w", conf.NameRules.Name, err)
	}
	return rules, nil
}

var principalKeys = []conf.Key[string]{conf.NameNodePrincipal, conf.ResourceManagerPrincipal, conf.HistoryPrincipal}

func (g *Gate) readMasterKeytabs() (err error) {
	var paths []string
	for _, key := range conf.Keytabs {
		if path := key.Get(g.Conf); path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 || conf.NameNodePrincipal.Get(g.Conf) == "" {
		return fmt.Errorf("a master that accepts Kerberos needs a key; set %s and %s", conf.NameNodePrincipal.Name, conf.Keytabs[0].Name)
	}
	if g.Kerberos, err = kerberos.NewAcceptor(paths); err != nil {
		return err
	}
	g.principals = map[string]kerberos.Principal{}
	for _, key := range principalKeys {
		if key.Get(g.Conf) == "" {
			continue
		}
		if g.principals[key.Name], err = g.Kerberos.Resolve(key.Get(g.Conf)); err != nil {
			return fmt.Errorf("setting %s: %w", key.Name, err)
		}
	}
	g.Principal = g.principals[conf.NameNodePrincipal.Name]
	return nil
}

// Serving returns the gate for a port whose principal a setting may name. By default it is the NameNode's.
func (g *Gate) Serving(principal conf.Key[string]) *Gate {
	if g == nil || g.principals[principal.Name].Parts == nil {
		return g
	}
	own := *g
	own.Principal = g.principals[principal.Name]
	return &own
}

// Protections returns what an RPC login may choose from.
func (g *Gate) Protections() []sasl.Protection {
	if g == nil {
		return []sasl.Protection{sasl.Authentication}
	}
	return sasl.Protections(conf.RPCProtection.Get(g.Conf))
}

// Peer identifies a caller that has shown neither token nor ticket. With
// Kerberos on, only the cluster's own processes may do without.
func (g *Gate) Peer(conn net.Conn) (Caller, error) {
	caller, err := Peer(conn)
	usesKerberos := g != nil && g.Conf.UsesKerberos()
	if usesKerberos && (errors.Is(err, ErrNoCredentials) || err == nil && !caller.Owner) {
		return Caller{}, fmt.Errorf("this cluster needs Kerberos or a token; run kinit, or set %s", token.FileVariable)
	}
	if errors.Is(err, ErrNoCredentials) {
		return Caller{}, fmt.Errorf(`this cluster needs a token; have its operator run "howdah token create", and set %s to the file`, token.FileVariable)
	}
	return caller, err
}

// UserOf returns the user that a Kerberos principal is. A user's name is returned as it is.
func (g *Gate) UserOf(principal string) (string, error) {
	if g == nil || g.rules == nil {
		return principal, nil
	}
	return g.rules.User(kerberos.ParsePrincipal(principal))
}

// Impersonate returns the caller as the user that it asks to act as, if
// hadoop.proxyuser.* lets it. An empty name is the caller's own.
func (g *Gate) Impersonate(caller Caller, name string, from netip.Addr) (Caller, error) {
	name, err := g.UserOf(name)
	if err != nil || name == "" || name == caller.User {
		return caller, err
	}
	prefix := "hadoop.proxyuser." + caller.User + "."
	allows := func(list string, fits func(string) bool) bool {
		value, _ := g.Conf.Lookup(prefix + list)
		return slices.ContainsFunc(conf.SplitList(value), func(item string) bool { return item == "*" || fits(item) })
	}
	isUser := func(item string) bool { return item == name }
	hasUser := func(group string) bool { return slices.Contains(Groups(g.Conf, name), group) }
	switch {
	case caller.Proof == ByApplicationToken || caller.Real != "":
		return Caller{}, fmt.Errorf("%s is not allowed to impersonate %s with a token that was made for a job or by a proxy", caller.User, name)
	case !allows("users", isUser) && !allows("groups", hasUser):
		return Caller{}, fmt.Errorf("%s is not allowed to impersonate %s; see %susers and %[3]sgroups", caller.User, name, prefix)
	case !allows("hosts", func(host string) bool { return isAt(host, from) }):
		return Caller{}, fmt.Errorf("%s is not allowed to impersonate anyone from %s; see %shosts", caller.User, from, prefix)
	}
	caller.User, caller.Real = name, caller.User
	return caller, nil
}

// isAt reports whether a host name, an address or a range of them covers an address.
func isAt(host string, address netip.Addr) bool {
	if network, err := netip.ParsePrefix(host); err == nil {
		return network.Contains(address)
	}
	resolved, _ := net.DefaultResolver.LookupNetIP(context.Background(), "ip", host)
	return slices.ContainsFunc(resolved, func(a netip.Addr) bool { return a.Unmap() == address })
}
