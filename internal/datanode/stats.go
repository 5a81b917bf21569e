package datanode

import "github.com/howdah-dev/howdah/internal/datanode/store"

// Stats are counts for monitoring.
type Stats struct {
	Disks       []store.Usage
	Connections int
}

// Stats returns the counts of the moment.
func (n *DataNode) Stats() Stats { return Stats{n.store.Usage(), int(n.connections.Load())} }
