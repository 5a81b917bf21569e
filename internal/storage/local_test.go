package storage_test

import (
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/storagetest"
)

func TestLocal(t *testing.T) {
	store := storage.New(storage.Config{})
	defer store.Close()
	storagetest.Run(t, store, "file://"+t.TempDir())
}

func TestMissingStoreNamesItsImport(t *testing.T) {
	_, _, err := storage.New(storage.Config{}).Resolve("gs://bucket/file")
	if err == nil || !strings.Contains(err.Error(), `import _ "github.com/howdah-dev/howdah/stores"`) {
		t.Errorf("got %v", err)
	}
}
