package kerberos

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

const (
	// MaxSkew is how far a client's clock may be from the server's.
	MaxSkew = 5 * time.Minute
	// maxRemembered logins within twice that are checked for replays; more are refused.
	maxRemembered = 1 << 20
)

// An Acceptor checks tickets for any principal in its keytabs. It is safe for concurrent use.
type Acceptor struct {
	paths   []string
	keytabs []watched[*keytab.Keytab]
	now     func() time.Time

	mu             sync.Mutex
	recent, before map[[sha256.Size]byte]bool // authenticators seen since and before turned
	turned         time.Time
}

// NewAcceptor fails unless it can read every keytab, and other users cannot.
func NewAcceptor(keytabs []string) (*Acceptor, error) {
	a := &Acceptor{paths: keytabs, keytabs: make([]watched[*keytab.Keytab], len(keytabs)), now: time.Now}
	for _, path := range keytabs {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o006 != 0 {
			return nil, fmt.Errorf("every user of this machine can use the keytab %s; run chmod 600 on it", path)
		}
	}
	_, err := a.keys()
	return a, err
}

func (a *Acceptor) keys() (*keytab.Keytab, error) {
	all := keytab.New()
	for i, path := range a.paths {
		one, err := a.keytabs[i].get(path, func(data []byte) (*keytab.Keytab, error) {
			parsed := keytab.New()
			if parsed.Unmarshal(data) != nil { // its text would hold the keys
				return nil, fmt.Errorf("%s is not a keytab", path)
			}
			return parsed, nil
		})
		if err != nil {
			return nil, fmt.Errorf("read the keytab: %w", err)
		}
		all.Entries = append(all.Entries, one.Entries...)
	}
	return all, nil
}

// Resolve finds a configured service principal in the keytabs. Its host may be
// _HOST, which stands for the only one there, or else for this machine's name.
func (a *Acceptor) Resolve(configured string) (Principal, error) {
	keys, err := a.keys()
	if err != nil {
		return Principal{}, err
	}
	want := ParsePrincipal(configured)
	var found []Principal
	for _, entry := range keys.Entries {
		p := Principal{entry.Principal.Components, entry.Principal.Realm}
		if want.withHost(p.Host()).Covers(p) && !slices.ContainsFunc(found, p.Covers) {
			found = append(found, p)
		}
	}
	if host, _ := os.Hostname(); len(found) > 1 {
		found = slices.DeleteFunc(found, func(p Principal) bool { return !strings.HasPrefix(p.Host()+".", strings.ToLower(host)+".") })
	}
	if len(found) != 1 || found[0].Host() == "" {
		return Principal{}, fmt.Errorf("%s must hold this machine's key for %s, named like service/host@REALM; see klist -k", strings.Join(a.paths, " or "), configured)
	}
	return found[0], nil
}

// accept checks a client's first message, and returns the server's own proof.
func (a *Acceptor) accept(framed []byte) (s *session, reply []byte, err error) {
	defer survive(&err, errMalformed)
	message, err := unframeKind(framed, requestKind)
	var request messages.APReq
	if err != nil || request.Unmarshal(message) != nil {
		return nil, nil, errMalformed
	}
	keys, err := a.keys()
	if err != nil {
		return nil, nil, err
	}
	if request.Ticket.DecryptEncPart(keys, nil) != nil {
		return nil, nil, fmt.Errorf("the ticket for %q (key version %d) does not fit this server's keytab; run kinit again, or give the server the current key",
			request.Ticket.SName.PrincipalNameString(), request.Ticket.EncPart.KVNO)
	}
	ticket, proof := &request.Ticket.DecryptedEncPart, &request.Authenticator
	if request.DecryptAuthenticator(ticket.Key) != nil || !proof.CName.Equal(ticket.CName) || proof.CRealm != ticket.CRealm {
		return nil, nil, errors.New("the Kerberos ticket is not the sender's")
	}
	s = &session{client: Principal{ticket.CName.NameString, ticket.CRealm}, key: ticket.Key, accepted: true, sent: uint64(uint32(proof.SeqNumber))}
	s.received = s.sent
	if len(proof.SubKey.KeyValue) > 0 {
		s.key = proof.SubKey
	}
	if err := cmp.Or(checkStrength(ticket.Key), checkStrength(s.key), a.checkTimes(ticket, proof)); err != nil {
		return nil, nil, err
	}
	if err := a.remember(request.EncryptedAuthenticator.Cipher); err != nil {
		return nil, nil, err
	}
	if !types.IsFlagSet(&request.APOptions, flags.APOptionMutualRequired) {
		return s, nil, nil
	}
	reply, err = prove(ticket.Key, messages.EncAPRepPart{CTime: proof.CTime, Cusec: proof.Cusec, SequenceNumber: proof.SeqNumber})
	return s, reply, err
}

func (a *Acceptor) checkTimes(ticket *messages.EncTicketPart, proof *types.Authenticator) error {
	now := a.now()
	switch skew := proof.CTime.Sub(now).Abs(); {
	case skew > MaxSkew:
		return fmt.Errorf("the client's clock says %s and the server's %s, and Kerberos allows %v between them; set both by NTP",
			proof.CTime.Format(time.RFC3339), now.UTC().Format(time.RFC3339), MaxSkew)
	case now.Sub(ticket.EndTime) > MaxSkew:
		return fmt.Errorf("the Kerberos ticket expired at %s; run kinit", ticket.EndTime.Format(time.RFC3339))
	case ticket.StartTime.Sub(now) > MaxSkew || types.IsFlagSet(&ticket.Flags, flags.Invalid):
		return fmt.Errorf("the Kerberos ticket is not valid before %s; run kinit, and set the KDC's clock by NTP", ticket.StartTime.Format(time.RFC3339))
	}
	return nil
}

// remember refuses an authenticator that it has seen. One is good for twice
// the skew at most, so two generations of that length hold all that matter.
func (a *Acceptor) remember(authenticator []byte) error {
	id := sha256.Sum256(authenticator)
	a.mu.Lock()
	defer a.mu.Unlock()
	if now := a.now(); now.Sub(a.turned) > 2*MaxSkew {
		a.recent, a.before, a.turned = map[[sha256.Size]byte]bool{}, a.recent, now
	}
	switch {
	case a.recent[id] || a.before[id]:
		return errors.New("this Kerberos login is a replay of an earlier one")
	case len(a.recent) >= maxRemembered:
		return fmt.Errorf("there have been %d Kerberos logins within %v, which is the limit; use a token", maxRemembered, 2*MaxSkew)
	}
	a.recent[id] = true
	return nil
}

func prove(key types.EncryptionKey, part messages.EncAPRepPart) ([]byte, error) {
	plain, err := asn1.Marshal(part)
	if err != nil {
		return nil, err
	}
	sealed, err := crypto.GetEncryptedData(asn1tools.AddASNAppTag(plain, asnAppTag.EncAPRepPart), key, keyusage.AP_REP_ENCPART, 0)
	if err != nil {
		return nil, err
	}
	reply, err := asn1.Marshal(messages.APRep{PVNO: iana.PVNO, MsgType: msgtype.KRB_AP_REP, EncPart: sealed})
	return frame(gssapi.OIDKRB5, replyKind, asn1tools.AddASNAppTag(reply, asnAppTag.APREP)), err
}
