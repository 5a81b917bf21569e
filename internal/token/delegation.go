package token

import (
	"encoding/base64"
	"errors"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/proto/commonpb"
	"github.com/howdah-dev/howdah/internal/writable"
)

// The kinds of delegation token, by which a Java client picks one for a service.
const (
	HDFSKind            = "HDFS_DELEGATION_TOKEN"
	WebHDFSKind         = "WEBHDFS delegation"
	SecureWebHDFSKind   = "SWEBHDFS delegation"
	ResourceManagerKind = "RM_DELEGATION_TOKEN"
	HistoryKind         = "MR_DELEGATION_TOKEN"
	MetastoreKind       = "HIVE_DELEGATION_TOKEN"
)

// IsDelegation reports whether t stands for a user.
func (t Token) IsDelegation() bool {
	switch t.Kind {
	case HDFSKind, WebHDFSKind, SecureWebHDFSKind, ResourceManagerKind, HistoryKind, MetastoreKind:
		return true
	}
	return false
}

// A Delegation is what the identifier of a delegation token says.
type Delegation struct {
	Owner, Renewer, RealUser string
	IssuedMs, LimitMs        int64 // it cannot be renewed past its limit
	Sequence                 int
}

// Identifier encodes d as Java expects in a token of the kind: protobuf for the
// ResourceManager, and otherwise a zero byte and the fields in order.
func (d Delegation) Identifier(kind string) []byte {
	if kind == ResourceManagerKind {
		identifier, _ := proto.Marshal(&commonpb.YARNDelegationTokenIdentifier{ // it has no required fields
			Owner: &d.Owner, Renewer: &d.Renewer, RealUser: &d.RealUser,
			IssueDate: &d.IssuedMs, MaxDate: &d.LimitMs, SequenceNumber: new(int32(d.Sequence)),
		})
		return identifier
	}
	identifier := appendFields([]byte{0}, []byte(d.Owner), []byte(d.Renewer), []byte(d.RealUser))
	const keyID = 0 // each token has a password of its own
	for _, number := range []int64{d.IssuedMs, d.LimitMs, int64(d.Sequence), keyID} {
		identifier = writable.AppendVLong(identifier, number)
	}
	return identifier
}

var errNotDelegation = errors.New("it is not a delegation token")

// ParseDelegation reads an identifier of either encoding.
func ParseDelegation(identifier []byte) (Delegation, error) {
	if len(identifier) > 0 && identifier[0] == 0 {
		r := writableReader{data: identifier[1:]}
		d := Delegation{string(r.bytes()), string(r.bytes()), string(r.bytes()), r.number(), r.number(), r.count()}
		if r.failed {
			return Delegation{}, errNotDelegation
		}
		return d, nil
	}
	var m commonpb.YARNDelegationTokenIdentifier
	if proto.Unmarshal(identifier, &m) != nil || m.Owner == nil || m.GetSequenceNumber() < 0 || min(m.GetIssueDate(), m.GetMaxDate()) < 0 {
		return Delegation{}, errNotDelegation
	}
	return Delegation{m.GetOwner(), m.GetRenewer(), m.GetRealUser(), m.GetIssueDate(), m.GetMaxDate(), int(m.GetSequenceNumber())}, nil
}

// ParseURLString undoes [Token.URLString].
func ParseURLString(s string) (Token, error) {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(s, "="))
	if err != nil {
		return Token{}, errors.New("the token is cut short or damaged")
	}
	return Parse(data)
}

// PassRenewer is the renewer of the token in a WebHDFS redirect, which a worker
// keeps good while the transfer lasts. It is no user's name.
const PassRenewer = "howdah:worker"

// MetastoreService is the service of a token for the catalog. Hive's client is told it as hive.metastore.token.signature.
const MetastoreService = "howdah-metastore"
