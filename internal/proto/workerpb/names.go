// Package workerpb holds Howdah's own protocol between a NameNode and its DataNodes.
package workerpb

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// The names under which the two services are called.
const (
	MasterProtocol = "dev.howdah.NameNode"
	WorkerProtocol = "dev.howdah.DataNode"
)

// ForeignWorkerException refuses a worker whose disks belong to another cluster.
// Asking again cannot help.
const ForeignWorkerException = "dev.howdah.ForeignWorkerException"

// Digest hashes one replica. The digest of a set is the wrapping sum of its members'.
func Digest(block, stamp uint64, length int64) uint64 {
	var b [24]byte
	binary.BigEndian.PutUint64(b[0:], block)
	binary.BigEndian.PutUint64(b[8:], stamp)
	binary.BigEndian.PutUint64(b[16:], uint64(length))
	return xxhash.Sum64(b[:])
}
