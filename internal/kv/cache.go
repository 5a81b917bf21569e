package kv

const (
	cacheGenerationBytes = 2 << 20
	cacheEntryBytes      = 64 // what a map spends on one
)

// A rowCache remembers the rows that the writer used last, such as the folders
// on a busy path. When the young generation is full, the old one is forgotten.
type rowCache struct {
	Reader
	young, old map[string][]byte // nil is a row that does not exist
	youngBytes int
}

func newRowCache(r Reader) *rowCache {
	return &rowCache{Reader: r, young: map[string][]byte{}, old: map[string][]byte{}}
}

func (c *rowCache) Get(key []byte) ([]byte, bool) {
	value, cached := c.young[string(key)]
	if !cached {
		if value, cached = c.old[string(key)]; !cached {
			value, _ = c.Reader.Get(key)
		}
		if value != nil {
			c.put(string(key), value)
		}
	}
	return value, value != nil
}

func (c *rowCache) put(key string, value []byte) {
	if c.youngBytes >= cacheGenerationBytes {
		clear(c.old)
		c.young, c.old, c.youngBytes = c.old, c.young, 0
	}
	c.young[key] = value
	c.youngBytes += cacheEntryBytes + len(key) + len(value)
}

func (c *rowCache) clear() {
	clear(c.young)
	clear(c.old)
}
