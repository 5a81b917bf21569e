package proto

import (
	"fmt"

	"google.golang.org/protobuf/proto"
)

// Versioned is a stored format: a byte for its version, and then a message.
type Versioned struct {
	What    string // as errors call such a record
	Version byte
	Partial bool // required fields may be missing
}

// Encode panics on a message that cannot be encoded, so its texts must have been checked.
func (v Versioned) Encode(m Message) []byte {
	data, err := proto.MarshalOptions{Deterministic: true, AllowPartial: v.Partial}.MarshalAppend([]byte{v.Version}, m)
	if err != nil {
		panic(err)
	}
	return data
}

// Decode refuses any other version.
func (v Versioned) Decode(data []byte, m Message) error {
	switch {
	case len(data) == 0:
		return fmt.Errorf("%s is empty", v.What)
	case data[0] != v.Version:
		return fmt.Errorf("%s has format %d, and this Howdah reads only %d: run the version that wrote it", v.What, data[0], v.Version)
	}
	return proto.UnmarshalOptions{AllowPartial: v.Partial}.Unmarshal(data[1:], m)
}
