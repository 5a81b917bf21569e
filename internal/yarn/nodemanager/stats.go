package nodemanager

// Stats are counts for monitoring.
type Stats struct {
	Containers int
	Unfit      bool // its disk takes no containers
}

// Stats returns the counts of the moment.
func (nm *NodeManager) Stats() Stats {
	nm.mu.Lock()
	defer nm.mu.Unlock()
	return Stats{len(nm.containers), nm.trouble != ""}
}
