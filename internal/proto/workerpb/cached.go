package workerpb

// Cached returns the position, in a pipeline of a size, of the worker that keeps
// a large block in its page cache. The master sends readers there.
func Cached(block uint64, size int) int { return int(block % uint64(size)) }
