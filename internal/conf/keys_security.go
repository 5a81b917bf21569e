package conf

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Settings of who may call, and of what protects the calls.
var (
	Authentication = word("hadoop.security.authentication", "simple", "Whether Kerberos is accepted, beside tokens.", "simple", "kerberos")
	NameRules      = text("hadoop.security.auth_to_local", "DEFAULT", "The rules that turn a Kerberos principal into a user's name.")
	AllowSimple    = boolean("ipc.client.fallback-to-simple-auth-allowed", "false", "Whether a client with a Kerberos ticket uses a server that does not ask for it.")
	ClusterUser    = text("howdah.cluster.user", "", "The OS user of a local cluster. Clients refuse a server on loopback that another user runs.")

	NameNodePrincipal        = text("dfs.namenode.kerberos.principal", "", "The masters' Kerberos principal for HDFS, such as nn/_HOST@REALM.")
	ResourceManagerPrincipal = text("yarn.resourcemanager.principal", "", "The masters' principal for YARN. Java clients need it.")
	HistoryPrincipal         = text("mapreduce.jobhistory.principal", "", "The masters' principal for job history. Java clients need it.")
	Keytabs                  = []Key[string]{
		text("dfs.namenode.keytab.file", "", "A master's keytab. Any of its keytabs may hold any of its keys."),
		text("yarn.resourcemanager.keytab", "", "Another keytab of a master."),
		text("mapreduce.jobhistory.keytab", "", "Another keytab of a master."),
		HTTPKeytab,
	}
	HTTPKeytab = text("dfs.web.authentication.kerberos.keytab", "", "The keytab with HTTP/host, for SPNEGO. A worker may do without it.")

	TokenLifetime    = duration("dfs.namenode.delegation.token.renew-interval", "1d", time.Millisecond, "How long a delegation token lasts from its issue or renewal.")
	TokenMaxLifetime = duration("dfs.namenode.delegation.token.max-lifetime", "7d", time.Millisecond, "How long a delegation token can be renewed for.")
	BlockKeyInterval = duration("dfs.block.access.key.update.interval", "10h", time.Minute, "How often the key that signs block tokens is replaced.")
	BlockTokenLife   = duration("dfs.block.access.token.lifetime", "10h", time.Minute, "How long a block token lasts.")

	RPCProtection   = protections("hadoop.rpc.protection", "authentication", "What follows a login by token or Kerberos: any of authentication, integrity (signing) and privacy (encryption).")
	BlockProtection = protections("dfs.data.transfer.protection", "", "The same for clients' block streams, which then log in with the block's token.")
	EncryptBlocks   = boolean("dfs.encrypt.data.transfer", "false", "Whether clients' block streams are encrypted. Clients learn it from the master.")
	BlockCipher     = word("dfs.encrypt.data.transfer.cipher.suites", "", "The cipher that Java clients ask for; without it they use RC4. Howdah's always ask for AES.", "", "AES/CTR/NoPadding")
	HTTPPolicy      = word("dfs.http.policy", "HTTP_ONLY", "With HTTPS_ONLY, the web ports of a cluster on a network refuse plain HTTP. They always take HTTPS.", httpPolicies...)
	YARNHTTPPolicy  = word("yarn.http.policy", "HTTP_ONLY", "The same: HTTPS_ONLY in either applies to both.", httpPolicies...)

	httpPolicies = []string{"HTTP_ONLY", "HTTP_AND_HTTPS", "HTTPS_ONLY"}
)

// UsesKerberos reports whether the cluster accepts Kerberos.
func (c *Conf) UsesKerberos() bool { return Authentication.Get(c) == "kerberos" }

// EncryptsBlocks reports whether clients are given keys for their block streams.
// Java's ignore dfs.data.transfer.protection without Kerberos, so it is then met this way.
func (c *Conf) EncryptsBlocks() bool {
	return EncryptBlocks.Get(c) || len(BlockProtection.Get(c)) > 0 && !c.UsesKerberos()
}

// HTTPSOnly reports whether the cluster refuses plain HTTP.
func (c *Conf) HTTPSOnly() bool {
	return HTTPPolicy.Get(c) == "HTTPS_ONLY" || YARNHTTPPolicy.Get(c) == "HTTPS_ONLY"
}

// word is one of a few, in any case.
func word(name, fallback, meaning string, words ...string) Key[string] {
	return define("text", name, fallback, meaning, func(s string) (string, error) { return pick(s, words...) })
}

func pick(s string, words ...string) (string, error) {
	if i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(s, word) }); i >= 0 {
		return words[i], nil
	}
	return "", fmt.Errorf("write one of %q", words)
}

func protections(name, fallback, meaning string) Key[[]string] {
	return define("list", name, fallback, meaning, func(s string) (names []string, err error) {
		if names = SplitList(s); len(names) == 0 {
			return SplitList(fallback), nil
		}
		for i := 0; i < len(names) && err == nil; i++ {
			names[i], err = pick(names[i], "authentication", "integrity", "privacy")
		}
		return names, err
	})
}
