package simulation

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/howdah-dev/howdah/internal/kv"
	"github.com/howdah-dev/howdah/internal/namenode/blocks/blockstest"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

const sharedNames = 3

// names has the id of the file at each shared name, or 0.
type names [sharedNames]uint64

type operation struct {
	verb     string
	name, to int
}

type outcome struct {
	ok    bool
	files names
}

// model is what the shared names would do on one machine, one call at a time.
var model = porcupine.Model{
	Init: func() any { return names{} },
	Step: func(state, input, output any) (bool, any) {
		files, o, out := state.(names), input.(operation), output.(outcome)
		exists, succeeds := files[o.name] != 0, false
		switch o.verb {
		case "create":
			if succeeds = !exists; succeeds {
				files[o.name] = out.files[o.name]
			}
		case "rename":
			if succeeds = exists && (files[o.to] == 0 || o.to == o.name); succeeds {
				files[o.name], files[o.to] = files[o.to], files[o.name]
			}
		case "delete":
			succeeds, files[o.name] = exists, 0
		default:
			return out.files == files, files
		}
		return out.ok == succeeds, files
	},
}

func (s *simulation) checkLinearizable() {
	if !porcupine.CheckOperations(model, s.operations) {
		panic("the clients' calls are not linearizable")
	}
}

// holds reports whether the worker has a block's bytes, and perhaps more.
func (w *worker) holds(b namespace.Held) bool {
	r := w.Replicas[b.Block]
	return r != nil && !r.Rotten && r.Stamp >= b.Stamp && r.Length >= b.Length
}

func (s *simulation) checkNothingIsLost() {
	for _, file := range s.acknowledged {
		for _, b := range file.blocks {
			if !slices.ContainsFunc(s.workers, func(w *worker) bool { return w.holds(b) }) {
				panic(fmt.Sprintf("blk_%d of %s was acknowledged and is lost", b.Block, file.path))
			}
		}
	}
}

// peek shows the latest state, if a master has it for certain.
func (s *simulation) peek(read func(namespace.View)) {
	if node := s.group.Leader(); node != nil && node.Leading() >= s.term {
		_ = node.View(func(rows kv.Reader) error { read(namespace.NewView(rows, blockstest.Superuser)); return nil })
	}
}

func (s *simulation) findDraining() string {
	problem := "no master leads"
	s.peek(func(v namespace.View) {
		service := v.Workers()[0].Service
		problem = unless(service != pb.Worker_DECOMMISSIONING && service != pb.Worker_ENTERING_MAINTENANCE, "w1 is "+service.String())
	})
	return problem
}

func (s *simulation) findDisorder() string {
	problem := "no master leads"
	s.peek(func(v namespace.View) { problem = s.disorderIn(v) })
	return problem
}

func (s *simulation) disorderIn(v namespace.View) string {
	var blocks, replicas, held int
	for _, file := range s.acknowledged {
		entry, err := v.Existing(file.path)
		if err != nil {
			panic(fmt.Sprintf("%s was acknowledged and is lost: %v", file.path, err))
		}
		var stored []namespace.Held
		for e := range v.Extents(entry, 0) {
			b, racks := e.Block, map[string]bool{}
			stored = append(stored, namespace.Held{Block: b.ID, Stamp: b.Stamp, Length: e.Length})
			for _, r := range b.Replicas {
				w := s.workers[r.Worker-1]
				if racks[w.Record.Rack] = true; !w.holds(stored[len(stored)-1]) {
					return fmt.Sprintf("w%d lacks blk_%d", r.Worker, b.ID)
				}
			}
			if b.NeedsRepair() || len(racks) < 2 {
				return fmt.Sprintf("blk_%d is %+v", b.ID, b)
			}
			blocks, replicas = blocks+1, replicas+b.Want
		}
		if !slices.Equal(stored, file.blocks) {
			panic(fmt.Sprintf("%s was acknowledged as %v, and is lost or changed: %v", file.path, file.blocks, stored))
		}
	}
	for _, w := range s.workers {
		held += len(w.Replicas)
	}
	if c := v.Counters(); held != replicas || c.Blocks != int64(blocks) || c.LowRedundancy != 0 || c.Corrupt != 0 || c.Unreadable != 0 || c.Tombstones != 0 {
		return fmt.Sprintf("the workers hold %d replicas, not %d, of %d blocks; the counters are %+v", held, replicas, blocks, c)
	}
	return ""
}

func (s *simulation) checkMastersAgree() {
	s.group.Heal()
	var digests []uint64
	for _, node := range s.group.Nodes {
		digest := fnv.New64a()
		_ = node.View(func(rows kv.Reader) error {
			for key, value := range rows.Scan([]byte{2}, []byte{0xff}) {
				digest.Write(key)
				digest.Write(value)
			}
			return nil
		})
		digests = append(digests, digest.Sum64())
	}
	if s.say("the masters' rows are %x", digests); len(slices.Compact(digests)) > 1 {
		panic("the masters have different rows")
	}
}
