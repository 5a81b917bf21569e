package driver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/plan"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/format"
	"github.com/howdah-dev/howdah/internal/storage"
)

const (
	// Opening a file costs about as much as reading OpenCostBytes of it.
	OpenCostBytes = 32 << 10
	// Less than minTaskBytes is not worth a task, and less than slotBytes a slot not worth another executor.
	minTaskBytes  = 256 << 10
	slotBytes     = 64 << 20
	maxTasks      = 1_000_000
	maxSplitBytes = 1 << 60 // so that sums of sizes cannot overflow

	parallelLookups = 16
	// A task of many small files is placed by where its largest few lie.
	locatedSplits = 4
)

func weigh(inputs []storage.Info) (bytes int64) {
	for _, file := range inputs {
		bytes += file.Size + OpenCostBytes
	}
	return bytes
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

// executorsByWeight returns how many executors some work could keep busy.
func executorsByWeight(weight int64, c Capacity) int {
	return int(min(ceilDiv(weight, int64(c.Slots)*slotBytes), maxTasks))
}

// executorsFor returns how many executors an action starts with.
func executorsFor(weight int64, c Capacity) int {
	return min(max(executorsByWeight(weight, c), c.MinExecutors, 1), c.MaxExecutors)
}

// taskBytes returns how much a task should read so that all slots finish together.
// With several rounds that matters less than keeping to the maximum, which by
// default puts each split on one block.
func taskBytes(weight int64, slots int, maximum int64) int64 {
	rounds := max(ceilDiv(ceilDiv(weight, maximum), int64(slots)), 1)
	if rounds > 2 {
		return maximum
	}
	return min(max(ceilDiv(weight, rounds*int64(slots)), minTaskBytes), maximum)
}

// cut divides files among tasks, keeping their order. A split that starts inside
// a file is always its task's first, and follows a task that holds only the
// split before it.
func cut(inputs []storage.Info, targetBytes int64, isWhole func(path string) bool) []*task {
	var tasks []*task
	var room int64 // in the last task
	for _, file := range inputs {
		whole := wire.Split{Path: file.Path.String(), FileID: file.ID, FileSize: file.Size}
		slack := targetBytes / 10 // a tail this short stays with the split before it
		if file.Size > targetBytes+slack {
			room = 0
		}
		splittable := isWhole == nil || !isWhole(whole.Path)
		for start, first := int64(0), true; first || start < file.Size; first = false {
			split := whole
			split.Split = format.Split{Start: start, End: file.Size, Exact: start == 0}
			if splittable && file.Size-start > targetBytes+slack {
				split.End = start + targetBytes
			}
			size := split.End - start
			if room <= 0 || size > 2*room {
				tasks = append(tasks, new(task))
				room = targetBytes
			}
			last := tasks[len(tasks)-1]
			last.splits, last.bytes = append(last.splits, split), last.bytes+size
			room -= size + OpenCostBytes
			start = split.End
		}
	}
	return tasks
}

// cutAsTold makes a task of each split that the source asks for.
func (d *Driver) cutAsTold(ctx context.Context, source *plan.Source, inputs []storage.Info) (tasks []*task, _ error) {
	for _, file := range inputs {
		split := wire.Split{Path: file.Path.String(), FileID: file.ID, FileSize: file.Size}
		starts, err := source.Cut(executor.PinnedFile(ctx, d.Files, split, func(int) {}))
		if err != nil {
			return nil, err
		}
		if len(tasks)+len(starts) > maxTasks {
			return nil, fmt.Errorf("the input would make over %d tasks; give each more lines", maxTasks)
		}
		ends := append(starts, file.Size)[1:] //nolint:gocritic // each ends where the next starts
		for i, start := range starts {
			split.Split = format.Split{Start: start, End: ends[i], Exact: true}
			tasks = append(tasks, &task{splits: []wire.Split{split}, bytes: ends[i] - start})
		}
	}
	return tasks, nil
}

// planSplits makes the tasks that read a source's files, in a stage of some weight.
func (d *Driver) planSplits(ctx context.Context, source *plan.Source, inputs []storage.Info, weight int64, slots int) ([]*task, error) {
	minimum := conf.JobSplitMin.Get(d.Conf)
	maximum := max(conf.JobSplitMax.Get(d.Conf), minimum, 1)
	var bytes int64
	for _, file := range inputs {
		bytes += file.Size
	}
	if bytes/maximum > maxTasks {
		return nil, fmt.Errorf("%d bytes of input would make over %d tasks; raise %s", bytes, maxTasks, conf.JobSplitMax.Name)
	}
	targetBytes := min(max(taskBytes(weight, slots, maximum), minimum), maxSplitBytes)
	if !conf.JobInputOrdered.Get(d.Conf) {
		hosts, err := d.hostsOfSmallFiles(ctx, inputs, targetBytes)
		if err != nil {
			return nil, err
		}
		inputs = gatherByHost(inputs, hosts)
	}
	tasks := cut(inputs, targetBytes, source.Whole)
	if source.Cut != nil {
		var err error
		if tasks, err = d.cutAsTold(ctx, source, inputs); err != nil {
			return nil, err
		}
	}

	// What is learnt about a file is learnt once, by whichever task asks first.
	type lookup struct {
		layout func() (format.Layout, error)
		blocks func() ([]storage.Block, error)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLookups)
	lookups := map[string]lookup{}
	lookUp := func(split wire.Split) lookup {
		if _, ok := lookups[split.Path]; !ok {
			lookups[split.Path] = lookup{
				sync.OnceValues(func() (format.Layout, error) {
					if source.Inspect == nil {
						return format.Layout{}, nil
					}
					return source.Inspect(executor.PinnedFile(ctx, d.Files, split, func(int) {}))
				}),
				sync.OnceValues(func() ([]storage.Block, error) { return d.Files.Blocks(ctx, split.Path) }),
			}
		}
		return lookups[split.Path]
	}
	var counting sync.Mutex
	for _, t := range tasks {
		t.localBytes = map[Place]int64{}
		largest := slices.SortedStableFunc(slices.Values(t.splits), func(a, b wire.Split) int { return cmp.Compare(b.End-b.Start, a.End-a.Start) })
		for _, split := range largest[:min(len(largest), locatedSplits)] {
			file := lookUp(split)
			group.Go(func() error {
				blocks, err := file.blocks()
				counting.Lock()
				defer counting.Unlock()
				countLocal(t.localBytes, blocks, split.Split)
				return err
			})
		}
		if first := &t.splits[0]; first.Start > 0 || first.End < first.FileSize {
			file := lookUp(*first)
			t.guessing = source.Guesses && first.Start > 0
			group.Go(func() error {
				layout, err := file.layout()
				first.Layout = &layout
				return err
			})
		}
	}
	return tasks, group.Wait()
}

// countLocal adds up how much of a split each machine holds. Blocks are in order.
func countLocal(local map[Place]int64, blocks []storage.Block, split format.Split) {
	first, _ := slices.BinarySearchFunc(blocks, split.Start, func(b storage.Block, start int64) int {
		return cmp.Compare(b.Offset+b.Length-1, start)
	})
	for _, block := range blocks[first:] {
		if block.Offset >= split.End {
			break
		}
		for i, host := range block.Hosts {
			local[Place{host, block.Racks[i]}] += min(split.End, block.Offset+block.Length) - max(split.Start, block.Offset)
		}
	}
}

// bestPlaces lists the machines that hold the tasks' input, those with most first.
func bestPlaces(tasks []*task) []Place {
	total := map[Place]int64{}
	for _, t := range tasks {
		for place, bytes := range t.localBytes {
			total[place] += bytes
		}
	}
	// Ties fall in the map's order, which spreads jobs over the replicas.
	return slices.SortedFunc(maps.Keys(total), func(a, b Place) int { return cmp.Compare(total[b], total[a]) })
}
