package cluster_test

import (
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/storage"
)

func TestMasterExpiresEveryUsersTrash(t *testing.T) {
	c := clustertest.Start(t, clustertest.Options{Workers: 1, Settings: map[string]string{"fs.trash.checkpoint.interval": "20ms"}})
	store := storage.New(storage.Config{Conf: c.Conf})
	defer store.Close()
	for _, dir := range []string{"/user/ann/.Trash/Current/recent", "/user/bob/.Trash/100101000000/old"} {
		if err := store.MkdirAll(t.Context(), dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		left, err := store.Glob(t.Context(), "/user/*/.Trash/*/*")
		if len(left) == 1 && left[0].Path.Base() == "recent" && left[0].Path.Dir().Base() != "Current" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the trash holds %v, %v; want only a checkpoint of what is recent", left, err)
		}
	}
}
