// Package xattr converts the names and values of extended attributes between
// the text that people write and what the NameNode stores.
package xattr

import (
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

// New makes an attribute from a full name, such as "user.origin".
func New(fullName string, value []byte) (*hdfspb.XAttr, error) {
	prefix, name, dotted := strings.Cut(fullName, ".")
	namespace, known := hdfspb.XAttr_XAttrNamespace_value[strings.ToUpper(prefix)]
	switch {
	case !dotted || !known:
		return nil, ipc.Errorf(hdfspb.HadoopIllegalArgumentException, "An XAttr name must be prefixed with user/trusted/security/system/raw, followed by a '.'")
	case name == "":
		return nil, ipc.Errorf(hdfspb.HadoopIllegalArgumentException, "XAttr name cannot be empty.")
	}
	return &hdfspb.XAttr{Namespace: new(hdfspb.XAttr_XAttrNamespace(namespace)), Name: &name, Value: value}, nil
}

// Name returns an attribute's full name.
func Name(x *hdfspb.XAttr) string {
	return strings.ToLower(x.GetNamespace().String()) + "." + x.GetName()
}

// Encoders write a value as text. Their names are Hadoop's, in upper case.
var Encoders = map[string]func(value []byte) string{
	"TEXT":   func(value []byte) string { return `"` + string(value) + `"` },
	"HEX":    func(value []byte) string { return "0x" + hex.EncodeToString(value) },
	"BASE64": func(value []byte) string { return "0s" + base64.StdEncoding.EncodeToString(value) },
}

// Decode undoes any of the [Encoders]. Other text stands for itself.
func Decode(text string) ([]byte, error) {
	switch {
	case len(text) < 2:
	case text[0] == '"' && text[len(text)-1] == '"':
		return []byte(text[1 : len(text)-1]), nil
	case strings.EqualFold(text[:2], "0x"):
		return hex.DecodeString(text[2:])
	case strings.EqualFold(text[:2], "0s"):
		return base64.RawStdEncoding.DecodeString(strings.TrimRight(text[2:], "="))
	}
	return []byte(text), nil
}
