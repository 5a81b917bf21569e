package driver

import (
	"context"
	"maps"
	"slices"

	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/wait"
)

// hostsOfSmallFiles returns the machines that hold each file that would share a task with others.
func (d *Driver) hostsOfSmallFiles(ctx context.Context, inputs []storage.Info, targetBytes int64) ([][]string, error) {
	hosts := make([][]string, len(inputs))
	return hosts, wait.Each(ctx, len(inputs), parallelLookups, func(ctx context.Context, i int) error {
		if inputs[i].Size >= targetBytes {
			return nil
		}
		blocks, err := d.Files.Blocks(ctx, inputs[i].Path.String())
		if len(blocks) > 0 {
			hosts[i] = blocks[0].Hosts
		}
		return err
	})
}

// gatherByHost gives each file to whichever of its hosts has been given least, and
// returns them host by host. Those with no host come first, in their own order.
func gatherByHost(inputs []storage.Info, hosts [][]string) (gathered []storage.Info) {
	byHost, given := map[string][]storage.Info{}, map[string]int64{}
	for i, file := range inputs {
		var least string
		for _, host := range hosts[i] {
			if least == "" || given[host] < given[least] {
				least = host
			}
		}
		byHost[least], given[least] = append(byHost[least], file), given[least]+file.Size+OpenCostBytes
	}
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		gathered = append(gathered, byHost[host]...)
	}
	return gathered
}
