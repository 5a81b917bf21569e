package scheduler

// A summary says enough about some items for a search to skip them all. Its zero value stands for none.
type summary[S any] interface {
	*S
	// join makes it the summary of two others, and reports whether that changed it.
	join(a, b *S) bool
}

// A tournament is a binary tree whose leaves are slots, and whose every other vertex summarises
// the two below it. The root is 1; the children of i are 2i and 2i+1; leaves fill the second half.
// An empty one has two vertices.
type tournament[S any, P summary[S]] []S

func (t tournament[S, P]) root() *S { return &t[1] }

// slotAt returns the slot that a vertex is, if it is a leaf.
func (t tournament[S, P]) slotAt(vertex int) (slot int, isLeaf bool) {
	return vertex - len(t)/2, vertex >= len(t)/2
}

// open makes room for a slot, which is at most one past the last.
func (t *tournament[S, P]) open(slot int) {
	old := *t
	if slot < len(old)/2 {
		return
	}
	*t = make(tournament[S, P], 2*len(old))
	for slot, leaf := range old[len(old)/2:] {
		t.set(slot, leaf)
	}
}

func (t tournament[S, P]) set(slot int, leaf S) {
	i := len(t)/2 + slot
	t[i] = leaf
	for i > 1 && P(&t[i/2]).join(&t[i], &t[i^1]) {
		i /= 2
	}
}
