// Package ipc is Hadoop's RPC, client and server.
//
// A connection opens with a seven-byte preamble, an optional token login and a
// frame that names the user. After that any number of calls share it, and are
// answered in any order. Every frame is a big-endian length and then protobuf
// messages, each behind its varint length.
//
// A malformed frame closes its own connection and no other.
package ipc

import (
	"errors"
	"fmt"
)

const (
	magic   = "hrpc"
	version = 9

	noLogin   = 0x00
	saslLogin = 0xdf

	// Call ids below zero mark frames that are not calls.
	connectionCallID = -1
	contextCallID    = -3
	pingCallID       = -4
	saslCallID       = -33
)

// The exception classes that any protocol may send.
const (
	IOException                   = "java.io.IOException"
	IllegalArgumentException      = "java.lang.IllegalArgumentException"
	UnsupportedOperationException = "java.lang.UnsupportedOperationException"
	AccessControlException        = "org.apache.hadoop.security.AccessControlException"
	InvalidTokenException         = "org.apache.hadoop.security.token.SecretManager$InvalidToken"
	NoSuchMethodException         = "org.apache.hadoop.ipc.RpcNoSuchMethodException"
	NoSuchProtocolException       = "org.apache.hadoop.ipc.RpcNoSuchProtocolException"
	ServerException               = "org.apache.hadoop.ipc.RpcServerException"

	// StandbyException sends a client to the next server with the same call id.
	StandbyException = "org.apache.hadoop.ipc.StandbyException"
	// RetriableException has a client try the same server again.
	RetriableException = "org.apache.hadoop.ipc.RetriableException"
)

// An Exception is an error with the Java class by which clients tell it from others.
type Exception struct {
	Class   string
	Message string
}

func (e *Exception) Error() string { return e.Message }

// Errorf makes an Exception.
func Errorf(class, format string, args ...any) *Exception {
	return &Exception{class, fmt.Sprintf(format, args...)}
}

// Is reports whether err is, or wraps, an Exception of the class.
func Is(err error, class string) bool {
	e, ok := errors.AsType[*Exception](err)
	return ok && e.Class == class
}

// AsException returns err as a client will see it: with its whole text, and the
// class of the Exception that it wraps or else IOException.
func AsException(err error) *Exception {
	if e, ok := errors.AsType[*Exception](err); ok {
		return &Exception{e.Class, err.Error()}
	}
	return &Exception{IOException, err.Error()}
}
