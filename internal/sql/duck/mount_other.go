//go:build cgo && !nosql && !linux

package duck

import (
	"io"
	"os"
)

// Mount returns a path at which the statement's SQL finds a file. Only Linux's linker
// can divert DuckDB's reads, so here the parts that may be read are copied first.
func (s *Statement) Mount(file File) (string, error) {
	path := s.TempFile()
	s.names = append(s.names, path, file.Name)
	sparse, err := os.Create(path)
	if err != nil {
		return "", err
	}
	defer sparse.Close()
	buffer := make([]byte, 1<<20)
	for _, r := range file.Ranges {
		if _, err := io.CopyBuffer(io.NewOffsetWriter(sparse, r[0]), io.NewSectionReader(file, r[0], r[1]), buffer); err != nil {
			return "", err
		}
	}
	return path, sparse.Truncate(file.Size)
}
