package cluster

import (
	"cmp"
	"net"
	"strings"

	"github.com/howdah-dev/howdah/internal/catalog/metastore"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/token"
)

func (s *Server) startMetastore(asClient func() *conf.Conf) error {
	server, err := metastore.Start(metastore.Config{
		Conf: s.Conf, Masters: asClient, Group: s.group, Gate: s.gate, Tokens: s.tokens.HadoopMethods(token.MetastoreKind),
		Listener: s.Listeners[metastorePort], Log: s.Log,
	})
	if err == nil {
		s.onClose(server.Close)
		s.watch("metastore", server)
	}
	return err
}

// metastoreURIs names each master by its host, since Hive's client puts that into a Kerberos principal as it is.
func metastoreURIs(masters []*Node) string {
	var uris []string
	for _, master := range masters {
		if ip, port, err := net.SplitHostPort(master.Addresses[metastorePort]); err == nil { // an older release has none
			uris = append(uris, "thrift://"+net.JoinHostPort(cmp.Or(master.Host, ip), port))
		}
	}
	return strings.Join(uris, ",")
}

// addHiveSettings fills in what Hive's client, and so Spark, needs beside the catalog's addresses.
func addHiveSettings(settings map[string]string, onNetwork bool) {
	hive := map[string]string{
		conf.Warehouse.Name:              "hdfs://" + nameservice + conf.Warehouse.Get(nil),
		"hive.metastore.token.signature": token.MetastoreService,
		"hive.metastore.failure.retries": "10", // one is too few to outlast a restart
		conf.MetastorePrincipal.Name:     settings[conf.NameNodePrincipal.Name],
	}
	if onNetwork || strings.EqualFold(settings["hadoop.security.authentication"], "kerberos") {
		hive["hive.metastore.sasl.enabled"] = "true"
	}
	for key, value := range hive {
		if settings[key] == "" && value != "" {
			settings[key] = value
		}
	}
}
