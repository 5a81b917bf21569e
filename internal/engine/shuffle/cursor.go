package shuffle

// A Cursor yields records in order. Their bytes never change, so they may be kept.
type Cursor interface {
	// Next returns the next record, or false at the end and after an error.
	Next() (key, value []byte, ok bool)
	// Err returns the error that ended the records early, if any.
	Err() error
}

type memoryCursor struct {
	frames  []Frame
	records []reference
}

func (c *memoryCursor) Next() (key, value []byte, ok bool) {
	if len(c.records) == 0 {
		return nil, nil, false
	}
	const recordsAhead = 8
	r, later := c.records[0], c.records[min(recordsAhead, len(c.records)-1)]
	c.frames[later.frame].warm(int(later.offset))
	c.records = c.records[1:]
	key, value, _ = c.frames[r.frame][r.offset:].Next()
	return key, value, true
}

func (c *memoryCursor) Err() error { return nil }

// A runReader is a position in a sorted run on disk.
type runReader struct {
	prefix     uint64 // of the key, if keys sort by their bytes
	age        int    // breaks ties, which keeps the sort stable
	key, value []byte
	frame      Frame
	extents    []extent
}

// A merger is a heap of runs, ordered by their current keys.
type merger struct {
	sorter *Sorter
	runs   []*runReader
	err    error
}

func (s *Sorter) merge(runs [][]extent) Cursor {
	m := &merger{sorter: s}
	for age, extents := range runs {
		if run := (&runReader{age: age, extents: extents}); m.advance(run) {
			m.runs = append(m.runs, run)
		}
	}
	for i := len(m.runs)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
	return m
}

func (m *merger) advance(run *runReader) bool {
	if len(run.frame) == 0 {
		if len(run.extents) == 0 || m.err != nil {
			return false
		}
		if run.frame, m.err = m.sorter.spill.read(run.extents[0]); m.err != nil {
			return false
		}
		run.extents = run.extents[1:]
	}
	run.key, run.value, run.frame = run.frame.Next()
	if m.sorter.bytewise {
		run.prefix = prefixOf(run.key)
	}
	return true
}

func (m *merger) Next() (key, value []byte, ok bool) {
	if len(m.runs) == 0 || m.err != nil {
		return nil, nil, false
	}
	least := m.runs[0]
	key, value = least.key, least.value
	if !m.advance(least) {
		last := len(m.runs) - 1
		m.runs[0], m.runs = m.runs[last], m.runs[:last]
	}
	m.sink(0)
	return key, value, true
}

func (m *merger) Err() error { return m.err }

// sink moves a run down the heap to its place.
func (m *merger) sink(i int) {
	runs := m.runs
	for child := 2*i + 1; child < len(runs); i, child = child, 2*child+1 {
		if child+1 < len(runs) && m.before(runs[child+1], runs[child]) {
			child++
		}
		if !m.before(runs[child], runs[i]) {
			return
		}
		runs[i], runs[child] = runs[child], runs[i]
	}
}

func (m *merger) before(a, b *runReader) bool {
	if a.prefix != b.prefix {
		return a.prefix < b.prefix
	}
	order := m.sorter.compare(a.key, b.key)
	return order < 0 || order == 0 && a.age < b.age
}
