// Package workerpb holds Howdah's own protocol between a NameNode and its DataNodes.
package workerpb

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// MasterProtocol is the name under which the NameNode's service is called.
const MasterProtocol = "dev.howdah.NameNode"

// WorkerProtocol is the name of one worker's service. It holds the worker's id,
// so that another that has taken over the address cannot answer in its place.
func WorkerProtocol(worker string) string { return "dev.howdah.DataNode/" + worker }

// PeerProtocol is the name of the service that one worker gives the others.
func PeerProtocol(worker string) string { return "dev.howdah.Peer/" + worker }

// AdminProtocol is the name under which operators drain and balance workers.
const AdminProtocol = "dev.howdah.WorkerAdmin"

// BalancerRunningException refuses a second balancer.
const BalancerRunningException = "dev.howdah.BalancerRunningException"

// ForeignWorkerException refuses a worker whose disks belong to another cluster.
// Asking again cannot help.
const ForeignWorkerException = "dev.howdah.ForeignWorkerException"

// maxWatermarkBytes caps the tenth of a disk that deleted files leave free.
const maxWatermarkBytes = 20 << 30

// Shortfall is how many bytes must be freed to bring disks back under their
// watermark, and to give each room for a block of wantedBytes.
func Shortfall(disks []*Disk, wantedBytes int64) (bytes int64) {
	for _, d := range disks {
		if !d.Failed {
			bytes += max(0, max(min(d.CapacityBytes/10, maxWatermarkBytes), wantedBytes)-d.FreeBytes)
		}
	}
	return bytes
}

// Digest hashes one replica. The digest of a set is the wrapping sum of its members'.
func Digest(block, stamp uint64, length int64) uint64 {
	var b [24]byte
	binary.BigEndian.PutUint64(b[0:], block)
	binary.BigEndian.PutUint64(b[8:], stamp)
	binary.BigEndian.PutUint64(b[16:], uint64(length))
	return xxhash.Sum64(b[:])
}
