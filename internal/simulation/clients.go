package simulation

import (
	"errors"
	"fmt"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	"github.com/howdah-dev/howdah/internal/namenode/blocks/blockstest"
	"github.com/howdah-dev/howdah/internal/namenode/namespace"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// A client makes one call at a time, and repeats it until it has an answer.
type client struct {
	*simulation
	number int
	name   string
	calls  uint32
	files  []*dataFile
}

// A dataFile is what its writer has had acknowledged.
type dataFile struct {
	path   string
	blocks []namespace.Held
}

// startClient starts one that works on the shared names or, every other one, on files of its own.
func (s *simulation) startClient(number int) {
	c := &client{simulation: s, number: number, name: fmt.Sprint("client-", number)}
	s.clients++
	s.spawn(func() {
		for ; !s.calm; s.sleep(s.random.IntN(6)) {
			if number%2 == 0 {
				c.useSharedName()
			} else {
				c.useData()
				s.sleep(10)
			}
		}
		s.clients--
	})
}

func (c *client) change(command *pb.Command) (*namespace.Result, error) {
	return ask(c.simulation, func(l *leader) (*namespace.Result, error) { return l.propose(command) })
}

func (c *client) changeOnce(command *pb.Command) (*namespace.Result, error) {
	c.calls++
	command.Call = &pb.Call{Client: []byte(c.name), Id: c.calls}
	return c.change(command)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprint("a call that must succeed has failed: ", err))
	}
	return value
}

func deleteCommand(path string) *pb.Command {
	return &pb.Command{Change: &pb.Command_Delete{Delete: &hdfspb.DeleteRequest{Src: &path, Recursive: new(false)}}}
}

func (c *client) useSharedName() {
	o := operation{verb: oneOf(c.simulation, []string{"create", "rename", "delete", "list", "list"}), name: c.random.IntN(sharedNames), to: c.random.IntN(sharedNames)}
	path, to := fmt.Sprint("/", o.name), fmt.Sprint("/", o.to)
	c.events++
	called := c.events
	var out outcome
	switch o.verb {
	case "create":
		result, err := c.changeOnce(blockstest.Create(c.name, path, 1))
		if _, isOpen := errors.AsType[*namespace.OpenError](err); !isOpen && !ipc.Is(err, hdfspb.AlreadyBeingCreatedException) {
			out.ok, out.files[o.name] = true, must(result, err).Inode.ID
		}
	case "rename":
		out.ok = must(c.changeOnce(&pb.Command{Change: &pb.Command_Rename{Rename: &hdfspb.RenameRequest{Src: &path, Dst: &to}}})).OK
	case "delete":
		out.ok = must(c.changeOnce(deleteCommand(path))).OK
	default:
		out.files = must(ask(c.simulation, func(l *leader) (files names, err error) {
			err = l.read(func(v namespace.View) {
				for i := range files {
					if e, _ := v.Stat(fmt.Sprint("/", i)); e.Inode != nil {
						files[i] = e.ID
					}
				}
			})
			return files, err
		}))
	}
	c.events++
	c.operations = append(c.operations, porcupine.Operation{ClientId: c.number, Input: o, Call: called, Output: out, Return: c.events})
	c.say("%s: %v gives %v", c.name, o, out)
}

func (c *client) useData() {
	if len(c.files) == 0 || len(c.files) < 5 && c.chance(50) {
		c.write()
		return
	}
	switch file := oneOf(c.simulation, c.files); c.random.IntN(5) {
	case 0:
		isFile := func(f *dataFile) bool { return f == file }
		c.files, c.acknowledged = slices.DeleteFunc(c.files, isFile), slices.DeleteFunc(c.acknowledged, isFile)
		c.say("%s deletes %s", c.name, file.path)
		must(c.changeOnce(deleteCommand(file.path)))
	case 1, 2:
		c.append(file)
	default:
		want := c.replication()
		c.say("%s wants %d replicas of %s", c.name, want, file.path)
		must(c.change(blockstest.SetReplication(file.path, want)))
	}
}

func (c *client) replication() uint32 { return 2 + c.random.Uint32N(3) }

// store writes to the workers of a pipeline that can be reached and may take it, until one has.
func (c *client) store(b *namespace.Block, held namespace.Held, may func(*worker) bool) (replicas []*pb.Replica) {
	for ; len(replicas) == 0; c.sleep(1) {
		for _, r := range b.In(namespace.Good) {
			if w := c.workers[r.Worker-1]; !w.down && may(w) && !c.lost() {
				if replica, err := w.Store(held.Block, held.Stamp, held.Length); err == nil && !c.lost() {
					replicas = append(replicas, replica)
				}
			}
		}
	}
	return replicas
}

func (c *client) write() {
	file, want := &dataFile{path: fmt.Sprintf("/data/%s-%d", c.name, c.calls)}, c.replication()
	must(c.changeOnce(blockstest.Create(c.name, file.path, want)))
	var last *hdfspb.ExtendedBlock
	var replicas []*pb.Replica
	for count := 1 + c.random.IntN(2); len(file.blocks) < count; c.sleep(1) {
		previous, finished := last, replicas
		added := must(ask(c.simulation, func(l *leader) (*namespace.Result, error) {
			var pipeline []uint32
			for _, w := range l.roster.Place(blocks.Placement{Count: int(want)}, l.now(), l.random.IntN) {
				pipeline = append(pipeline, w.Number)
			}
			if len(pipeline) == 0 {
				return &namespace.Result{}, nil
			}
			return l.propose(blockstest.AddBlock(c.name, file.path, previous, finished, pipeline))
		}))
		if added.Extent != nil {
			held := namespace.Held{Block: added.Extent.Block.ID, Stamp: added.Extent.Block.Stamp, Length: 1 + c.random.Int64N(2000)}
			replicas = c.store(added.Extent.Block, held, func(*worker) bool { return true })
			file.blocks, last = append(file.blocks, held), blockstest.Extended(held.Block, held.Stamp, held.Length)
		}
	}
	must(c.change(blockstest.Complete(c.name, file.path, last, replicas)))
	c.files, c.acknowledged = append(c.files, file), append(c.acknowledged, file)
	c.say("%s has written %s, %d times: %v", c.name, file.path, want, file.blocks)
}

func (c *client) append(file *dataFile) {
	old := file.blocks[len(file.blocks)-1]
	before := blockstest.Extended(old.Block, old.Stamp, old.Length)
	must(c.changeOnce(&pb.Command{Change: &pb.Command_Append{Append: &hdfspb.AppendRequest{Src: &file.path, ClientName: &c.name}}}))
	b := must(c.change(&pb.Command{Change: &pb.Command_IssueStamp{IssueStamp: &hdfspb.UpdateBlockForPipelineRequest{Block: before, ClientName: &c.name}}})).Extent.Block
	grown := namespace.Held{Block: b.ID, Stamp: b.Issued, Length: old.Length + 1}
	replicas := c.store(b, grown, func(w *worker) bool {
		return w.Read(b.ID, old.Stamp, old.Length) || w.Read(b.ID, grown.Stamp, grown.Length)
	})
	after := blockstest.Extended(grown.Block, grown.Stamp, grown.Length)
	update := &pb.Command{Change: &pb.Command_UpdatePipeline{UpdatePipeline: &hdfspb.UpdatePipelineRequest{ClientName: &c.name, OldBlock: before, NewBlock: after}}}
	for _, r := range replicas {
		update.Pipeline = append(update.Pipeline, r.Worker)
	}
	must(c.changeOnce(update))
	must(c.change(blockstest.Complete(c.name, file.path, after, replicas)))
	file.blocks[len(file.blocks)-1] = grown
	c.say("%s has appended to %s: %v on %v", c.name, file.path, grown, update.Pipeline)
}
