// Package consensus orders commands with Raft and applies them to one store on
// each master. It knows nothing of Hadoop.
//
// A command's result is returned only once a majority has the command on disk.
// Commands that arrive together share one fsync, which overlaps with applying
// those before them. After a crash the store may be behind the log, and the rest
// is applied again; so a [Machine] must be deterministic.
//
// A [Member] is all of the logic, with no clock, goroutine or socket, so that a
// simulation can drive it from a seed. A [Group] is the shell that gives it those.
package consensus

import (
	"cmp"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/kv"
	pb "github.com/howdah-dev/howdah/internal/proto/consensuspb"
)

// Clients of a call that fails with one of these try again.
var (
	// ErrUnavailable means that this member does not lead. A command that gets it
	// may or may not have taken effect.
	ErrUnavailable error = ipc.Errorf(ipc.StandbyException, "this master does not lead")
	// ErrBusy means that the queue is full. The command has not taken effect.
	ErrBusy error = ipc.Errorf(ipc.RetriableException, "too many changes are waiting for the log")
)

// The formats of a cluster. Each allows all that the ones before it do.
const (
	firstFormat = 1
	groupFormat = 2 // members are recorded, and an entry holds many commands
	// BlockKeysFormat is the first in which the key for block tokens can be replaced.
	BlockKeysFormat = 2
	// CatalogFormat brings the catalog of tables, and the replacing of files by their merger.
	CatalogFormat = 3
	// ConfinedFormat is the first in which no worker needs to act as any user.
	ConfinedFormat = 3
	// WorkflowFormat brings workflows.
	WorkflowFormat = 4
	// RecordFormat is the first to store what a job's driver tells of its tasks.
	RecordFormat = 4
	// LoggedSyncFormat is the first in which a worker's journal may hold the bytes of a small hsync.
	LoggedSyncFormat = 5

	// Format is the newest that this program knows. A new cluster starts with it.
	Format = LoggedSyncFormat
)

const (
	// MaxCommandBytes is the size of the largest command.
	MaxCommandBytes = 8 << 20
	// MaxMembers is five, and room to replace two.
	MaxMembers = 7

	maxQueuedCommands = 8192
)

// A MachineID names a machine in the log, and so may never change. It is not zero.
type MachineID byte

// A Machine is a deterministic state machine with all its state in the store.
// Its keys start with a byte from 0x02 to 0xfe.
type Machine interface {
	// Apply returns the command's result. If that is an error, the command's
	// writes are undone.
	Apply(tx kv.Tx, command []byte) any
}

// A Store keeps a member's rows in a folder, as [kv.Store] does.
type Store interface {
	Batch() *kv.Batch
	Commit(index uint64) error
	View(read func(kv.Reader) error) error
	Index() (uint64, error)
	Flush() error
	Close() error
}

// Config says where a member keeps its data, what it runs and how it is reached.
type Config struct {
	FS       vfs.FS // by default the real one
	Dir      string
	Machines map[MachineID]Machine
	Log      *slog.Logger

	Name      string            // a new member takes the place of a lost one of the same name
	Address   string            // where [Group.Register]'s server listens
	Addresses map[string]string // of this master's other services, for [Group.Members]

	// Peers are addresses of other masters. A member with an empty folder founds a
	// group if there are none, and otherwise asks them to let it join. With MayFound,
	// which at most one master may have, it founds one once all say that they have none.
	Peers    []string
	MayFound bool

	// ElectionTimeout is how long a leader may be silent. By default it is a second.
	ElectionTimeout time.Duration

	// What tests replace.
	Random         *rand.Rand
	OpenStore      func(fs vfs.FS, dir string) (Store, error)
	TrimAfterBytes int64
}

func (c Config) withDefaults() Config {
	if c.FS == nil {
		c.FS = vfs.Default
	}
	if c.OpenStore == nil {
		c.OpenStore = func(fs vfs.FS, dir string) (Store, error) { return kv.Open(fs, dir, c.Log) }
	}
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.Name = cmp.Or(c.Name, "master")
	c.ElectionTimeout = max(cmp.Or(c.ElectionTimeout, time.Second), ElectionTicks*time.Millisecond)
	c.Random = cmp.Or(c.Random, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())))
	c.TrimAfterBytes = cmp.Or(c.TrimAfterBytes, 16<<20)
	return c
}

// newID draws a number that is not zero, nor one that Raft keeps for itself.
func (c Config) newID() uint64 { return 2 + c.Random.Uint64N(1<<62) }

func (c Config) record(id uint64) *pb.Member {
	return &pb.Member{Id: id, Name: c.Name, Address: c.Address, Addresses: c.Addresses, Format: Format}
}
