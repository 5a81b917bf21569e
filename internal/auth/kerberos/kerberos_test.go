package kerberos

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/howdah-dev/howdah/internal/auth/sasl"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// writeKeytab stands in for a KDC, which has the same key.
func writeKeytab(path string, version uint8) *keytab.Keytab {
	keys := keytab.New()
	must(0, keys.AddEntry("nn/master", "HOME", strings.Repeat("secret", int(version)), time.Now(), version, etypeID.AES128_CTS_HMAC_SHA1_96))
	must(0, os.WriteFile(path+".new", must(keys.Marshal()), 0o600))
	must(0, os.Rename(path+".new", path))
	return keys
}

// present makes the first message of ann@GUEST, who says that she is of a realm.
func present(keys *keytab.Keytab, saysRealm string, expires time.Time) (*attempt, []byte) {
	ann, service := types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, "ann"), types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, "nn/master")
	start := expires.Add(-time.Hour).UTC()
	ticket, key, err := messages.NewTicket(ann, "GUEST", service, "HOME", types.NewKrbFlags(), keys, etypeID.AES128_CTS_HMAC_SHA1_96, int(keys.Entries[0].KVNO), start, start, expires.UTC(), expires.UTC())
	proof := must(types.NewAuthenticator(must(saysRealm, err), ann))
	must(0, proof.GenerateSeqNumberAndSubKey(key.KeyType, len(key.KeyValue)))
	request := must(messages.NewAPReq(ticket, key, proof))
	types.SetFlag(&request.APOptions, flags.APOptionMutualRequired)
	return &attempt{key, proof}, frame(gssapi.OIDKRB5, requestKind, must(request.Marshal()))
}

func TestTickets(t *testing.T) {
	path, soon := filepath.Join(t.TempDir(), "keytab"), time.Now().Add(time.Hour)
	keys := writeKeytab(path, 1)
	acceptor := must(NewAcceptor([]string{path}))
	refused := func(message []byte, why string) {
		t.Helper()
		if _, _, err := acceptor.accept(message); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want %q", err, why)
		}
	}
	first, message := present(keys, "GUEST", soon)
	server, reply, err := acceptor.accept(message)
	if err != nil || server.client.String() != "ann@GUEST" {
		t.Fatal(server, err)
	}
	client := must(first.finish(reply))
	for _, sealed := range []bool{false, true} {
		client.sealed, server.sealed = sealed, sealed
		wrapped := must(client.Wrap([]byte("hello")))
		if got, err := server.Unwrap(bytes.Clone(wrapped)); string(got) != "hello" || bytes.Contains(wrapped, got) == sealed {
			t.Errorf("sealed %v: %q became %q, %v", sealed, wrapped, got, err)
		}
		must(client.Wrap(nil))
		if _, err := server.Unwrap(wrapped); err != sasl.ErrTampered { //nolint:errorlint // it is not wrapped
			t.Errorf("a repeated message: %v", err)
		}
	}
	refused(message, "replay")
	second, message := present(keys, "HOME", soon)
	refused(message, "not the sender's")
	if _, err := second.finish(reply); err == nil {
		t.Error("the proof of another login was believed")
	}
	_, message = present(keys, "GUEST", time.Now().Add(-time.Hour))
	refused(message, "expired at")

	_, message = present(keys, "GUEST", soon)
	acceptor.now = func() time.Time { return time.Now().Add(2 * MaxSkew) }
	refused(message, "set both by NTP")
	acceptor.now = time.Now

	_, rotated := present(writeKeytab(path, 2), "GUEST", soon)
	if _, _, err := acceptor.accept(rotated); err != nil {
		t.Errorf("after the keytab was replaced: %v", err)
	}
	refused(message, "does not fit this server's keytab")
}

func TestKeytabsStaySecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keytab")
	whole := must(writeKeytab(path, 1).Marshal())
	if p, err := must(NewAcceptor([]string{path})).Resolve("nn/_HOST@HOME"); p.String() != "nn/master@HOME" {
		t.Errorf("resolved %v, %v", p, err)
	}
	must(0, os.WriteFile(path, whole[:len(whole)-3], 0o600))
	if _, err := NewAcceptor([]string{path}); err == nil || err.Error() != "read the keytab: "+path+" is not a keytab" {
		t.Errorf("a damaged keytab: %q", err)
	}
	must(0, os.Chmod(path, 0o644))
	if _, err := NewAcceptor([]string{path}); err == nil || !strings.Contains(err.Error(), "chmod 600") {
		t.Errorf("a keytab that all can read: %v", err)
	}
}

const someRules = `RULE:[2:$1@$0](nn@HOME)s/.*/hdfs/
	RULE:[1:$1@$0](.*@GUEST)s/^(.*)@.*/guest_$1x/L RULE:[2:$1-$2](svc-.*)s/-/_/g RULE:[1:$1@$0](.*@BAD)
	DEFAULT`

func TestRules(t *testing.T) {
	rules := must(ParseRules(someRules, "HOME"))
	for principal, want := range map[string]string{
		"ann@HOME": "ann", "ann/admin@HOME": "ann", "nn/master@HOME": "hdfs", "Ann@GUEST": "guest_annx", "svc/a-b@ANY": "svc_a_b", "ann": "ann",
		"root@OTHER": "", "nn/master@OTHER": "", "ann@BAD": "", "xnn/master@HOMEX": "",
	} {
		if got, err := rules.User(ParsePrincipal(principal)); got != want || (err == nil) != (want != "") {
			t.Errorf("%s is %q, %v; want %q", principal, got, err, want)
		}
	}
	for _, text := range []string{"RULE:[x:$1]", "DEFAULT nonsense", "RULE:[1:$1]s/(/x/"} {
		if _, err := ParseRules(text, "HOME"); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func FuzzRules(f *testing.F) {
	f.Add(someRules, "ann/admin@HOME")
	f.Fuzz(func(t *testing.T, text, principal string) {
		if rules, err := ParseRules(text, "HOME"); err == nil {
			if name, _ := rules.User(ParsePrincipal(principal)); strings.ContainsAny(name, "/@") {
				t.Errorf("%q is no user's name", name)
			}
		}
	})
}

func FuzzNegotiate(f *testing.F) {
	dir := f.TempDir()
	_, foreign := present(writeKeytab(filepath.Join(dir, "theirs"), 2), "GUEST", time.Now())
	writeKeytab(filepath.Join(dir, "ours"), 1)
	acceptor := must(NewAcceptor([]string{filepath.Join(dir, "ours")}))
	f.Add(foreign)
	f.Add(frame(gssapi.OIDSPNEGO, must(marshalChoice(0, spnegoOffer{Message: foreign}))))
	f.Fuzz(func(t *testing.T, message []byte) {
		if client, _, err := acceptor.Negotiate(message); err == nil {
			t.Errorf("%s logged in without our key", client)
		}
	})
}
