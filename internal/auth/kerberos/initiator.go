package kerberos

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// An Initiator is a user who has run kinit.
type Initiator struct {
	Principal Principal
	client    *client.Client
	expires   time.Time
}

// Every client of a process shares the service tickets that it has fetched.
var current watched[*Initiator]

func configPath() string { return cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf") }

func loadConfig() (*config.Config, error) {
	c, err := config.Load(configPath())
	if _, harmless := errors.AsType[config.UnsupportedDirective](err); err != nil && !harmless {
		return nil, fmt.Errorf("read Kerberos's settings: %w; set KRB5_CONFIG to your krb5.conf", err)
	}
	return c, nil
}

// DefaultRealm returns the one that krb5.conf names, or "".
func DefaultRealm() string {
	if c, err := loadConfig(); err == nil {
		return c.LibDefaults.DefaultRealm
	}
	return ""
}

// Current returns the user whose ticket is in this process's cache file.
func Current() (*Initiator, error) {
	path := strings.TrimPrefix(cmp.Or(os.Getenv("KRB5CCNAME"), "/tmp/krb5cc_"+strconv.Itoa(os.Getuid())), "FILE:")
	user, err := current.get(path, parseCache)
	if err != nil {
		return nil, fmt.Errorf("there is no Kerberos ticket: %w; run kinit, with KRB5CCNAME unset or naming a file", err)
	}
	if time.Now().After(user.expires) {
		return nil, fmt.Errorf("the Kerberos ticket of %s expired at %s; run kinit", user.Principal, user.expires.UTC().Format(time.RFC3339))
	}
	return user, nil
}

func parseCache(data []byte) (*Initiator, error) {
	var cache credentials.CCache
	if err := cache.Unmarshal(data); err != nil {
		return nil, err
	}
	settings, err := loadConfig()
	if err != nil {
		return nil, err
	}
	c, err := client.NewFromCCache(&cache, settings)
	if err != nil {
		return nil, err
	}
	realm := cache.GetClientRealm()
	granting, _ := cache.GetEntry(types.NewPrincipalName(nametype.KRB_NT_SRV_INST, "krbtgt/"+realm)) // or there would be no client
	return &Initiator{Principal{cache.GetClientPrincipalName().NameString, realm}, c, granting.EndTime}, nil
}

// An attempt is a login that waits for the server's proof.
type attempt struct {
	ticketKey types.EncryptionKey
	proof     types.Authenticator
}

// initiate returns the first message for a service, named without its realm.
func (i *Initiator) initiate(service string) (_ *attempt, message []byte, err error) {
	defer survive(&err, errMalformed)
	ticket, key, err := i.client.GetServiceTicket(service)
	if err != nil {
		return nil, nil, fmt.Errorf("get a Kerberos ticket for %s: %w; check %s, and that the clocks agree within %v", service, err, configPath(), MaxSkew)
	}
	if err := checkStrength(key); err != nil {
		return nil, nil, err
	}
	proof, err := types.NewAuthenticator(i.Principal.Realm, i.client.Credentials.CName())
	if err == nil {
		err = proof.GenerateSeqNumberAndSubKey(key.KeyType, len(key.KeyValue))
	}
	if err != nil {
		return nil, nil, err
	}
	// The checksum's place holds empty channel bindings and what we ask for (RFC 4121, 4.1.1).
	const bindingBytes = 16
	wishes := append(binary.LittleEndian.AppendUint32(nil, bindingBytes), make([]byte, bindingBytes)...)
	proof.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: binary.LittleEndian.AppendUint32(wishes,
		gssapi.ContextFlagMutual|gssapi.ContextFlagSequence|gssapi.ContextFlagConf|gssapi.ContextFlagInteg)}
	request, err := messages.NewAPReq(ticket, key, proof)
	if err != nil {
		return nil, nil, err
	}
	types.SetFlag(&request.APOptions, flags.APOptionMutualRequired)
	message, err = request.Marshal()
	return &attempt{key, proof}, frame(gssapi.OIDKRB5, requestKind, message), err
}

var errUnproved = errors.New("the server could not prove that it has its Kerberos key")

// finish checks the server's proof.
func (a *attempt) finish(framed []byte) (_ *session, err error) {
	defer survive(&err, errUnproved)
	message, err := unframeKind(framed, replyKind)
	var reply messages.APRep
	if err != nil || reply.Unmarshal(message) != nil {
		return nil, errUnproved
	}
	plain, err := crypto.DecryptEncPart(reply.EncPart, a.ticketKey, keyusage.AP_REP_ENCPART)
	var part messages.EncAPRepPart
	if err != nil || part.Unmarshal(plain) != nil || part.CTime.Unix() != a.proof.CTime.Unix() || part.Cusec != a.proof.Cusec {
		return nil, errUnproved
	}
	s := &session{key: a.proof.SubKey, sent: uint64(a.proof.SeqNumber), received: uint64(uint32(part.SequenceNumber))}
	if len(part.Subkey.KeyValue) > 0 {
		s.key, s.acceptorsKey = part.Subkey, true
	}
	return s, checkStrength(s.key)
}
