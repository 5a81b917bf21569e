//go:build compat

package compat

import (
	"encoding/base64"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/auth/sasl"
	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/catalog/thrift"
)

func TestCatalogOnAGuardedCluster(t *testing.T) {
	eachLogin(t, func(ann, bob visitor) {
		python, err := harness.InstallPython(ann.Context(), "compat/python")
		check(ann.T, err)
		ann.run(`howdah sql -e "CREATE TABLE t AS SELECT 6 * 7 AS n"`)
		program, err := harness.Path("compat/python/HiveClient.java")
		check(ann.T, err)
		ann.prints("tables [hers, t]", quickJVM+`jars=$(echo "$1"/../lib/*/site-packages/pyspark/jars); java -cp "$HADOOP_CONF_DIR:$jars/*" "$2" hers`, python.Bin(), program)
		bob.prints("42", `howdah sql -e "SELECT n FROM t"`)
		bob.prints("Owner:\tann", `howdah sql -e "DESCRIBE FORMATTED hers"`)
		bob.isRefused("bob may not change default.t", `howdah sql -e "DROP TABLE t"`)
		bob.isRefused("this cluster needs", `HADOOP_TOKEN_FILE_LOCATION= KRB5CCNAME=/none howdah sql -e "SHOW TABLES"`)
	})
}

// tryMetastore reports whether the port is the catalog's.
func (s *stranger) tryMetastore(where, address string) bool {
	if !strings.HasSuffix(where, ":9083") {
		return false
	}
	dial := func() thrift.Link {
		socket, err := net.Dial("tcp", address)
		check(s.T, err)
		s.Cleanup(func() { socket.Close() })
		check(s.T, socket.SetDeadline(time.Now().Add(20*time.Second)))
		return thrift.NewLink(socket)
	}
	link := dial()
	conn := thrift.NewConn(link, link, 1<<20)
	for _, method := range []string{"set_ugi", "get_databases"} {
		var refusal catalog.Error
		check(s.T, conn.Send(thrift.Header{Method: method, Kind: thrift.Call}, thrift.Fields{1: "root"}))
		_, err := conn.Receive(func(thrift.Header) thrift.Fields { return thrift.Fields{1: &refusal} })
		if err != nil || !strings.Contains(refusal.Text, "this cluster needs") {
			s.Errorf("%s answered %s with %q, %v", where, method, refusal.Text, err)
		}
	}
	guess := sasl.NewDigestClient(catalog.TokenService, sasl.AnyProtection, base64.StdEncoding.EncodeToString(s.token.Identifier), s.token.Password)
	if _, err := dial().LogIn(sasl.DigestMD5, guess, true); !errors.Is(err, thrift.ErrRefused) {
		s.Errorf("%s answered a wrong password with %v", where, err)
	}
	return true
}
