package storage

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func TestBulkFilesHoldWhatWasWritten(t *testing.T) {
	files, source := New(Config{}), rand.NewChaCha8([32]byte{})
	defer files.Close()
	content := make([]byte, cachedBytes+3*chunkBytes+5)
	_, _ = source.Read(content)
	for _, size := range []int{0, cachedBytes, cachedBytes + 1, cachedBytes + chunkBytes, len(content)} {
		name := filepath.Join(t.TempDir(), "file")
		w, err := files.Create(t.Context(), name, CreateOptions{Bulk: true})
		for rest := content[:size]; len(rest) > 0 && err == nil; {
			var n int
			n, err = w.Write(rest[:min(len(rest), 1+int(source.Uint64()%(2*chunkBytes)))])
			rest = rest[n:]
		}
		if err == nil {
			err = w.Close()
		}
		if got, _ := os.ReadFile(name); err != nil || !bytes.Equal(got, content[:size]) {
			t.Errorf("%d bytes came back as %d others, %v", size, len(got), err)
		}
	}
}
