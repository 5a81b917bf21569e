// Package consensuspb holds Howdah's own protocol between masters.
package consensuspb

// Protocol is the name under which a master's Peer service is called.
const Protocol = "dev.howdah.Masters"

// Member returns the member with an id, or nil.
func (g *Group) Member(id uint64) *Member {
	for _, m := range g.GetMembers() {
		if m.Id == id {
			return m
		}
	}
	return nil
}

// Named returns the member with a name, or nil.
func (g *Group) Named(name string) *Member {
	for _, m := range g.GetMembers() {
		if m.Name == name {
			return m
		}
	}
	return nil
}

// Voters returns the ids of the members that have a vote.
func (g *Group) Voters() (ids []uint64) {
	for _, m := range g.GetMembers() {
		if !m.Learner {
			ids = append(ids, m.Id)
		}
	}
	return ids
}
