//go:build compat

package compat

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
)

// A shell is "hdfs dfs", Apache's or ours, aimed at one cluster.
type shell func(args ...string) *exec.Cmd

func shells(t *testing.T, cluster *harness.Cluster) (apache, ours shell) {
	apache = func(args ...string) *exec.Cmd { return fsShell(t, cluster, args...) }
	ours = func(args ...string) *exec.Cmd {
		return howdah(t).Command(t.Context(), cluster.ConfDir, append([]string{"fs"}, args...)...)
	}
	return apache, ours
}

func TestFsShellStoresALargeFileInHowdah(t *testing.T) {
	t.Parallel()
	apache, ours := shells(t, startHowdah(t))
	roundTrip(t, apache, ours)
}

func TestOurClientStoresALargeFileInApacheHDFS(t *testing.T) {
	t.Parallel()
	apache, ours := shells(t, startApache(t, harness.ApacheOptions{}))
	roundTrip(t, ours, apache)
}

// roundTrip has the guest put a file and read it back. The server's own client
// reads it too, since a mistake made alike in writing and reading would cancel out.
func roundTrip(t *testing.T, guest, native shell) {
	const sizeBytes = 300_000_001 // three blocks, ending inside a checksum chunk
	local := filepath.Join(t.TempDir(), "large")
	file, err := os.Create(local)
	check(t, err)
	want := sha256.New()
	_, err = io.CopyN(io.MultiWriter(file, want), rand.NewChaCha8([32]byte{}), sizeBytes)
	check(t, err)
	check(t, file.Close())

	output(t, guest("-mkdir", "-p", "/data/in"))
	output(t, guest("-put", local, "/data/in/large"))

	for name, reader := range map[string]shell{"the guest": guest, "the native client": native} {
		got := sha256.New()
		cat := reader("-cat", "/data/in/large")
		cat.Stdout = got
		output(t, cat)
		if !bytes.Equal(got.Sum(nil), want.Sum(nil)) {
			t.Errorf("%s read other bytes than were put", name)
		}

		listing := output(t, reader("-ls", "/data/in/large"))
		if columns := strings.Fields(listing); len(columns) != 8 || columns[1] != "3" || columns[4] != fmt.Sprint(sizeBytes) {
			t.Errorf("%s lists %q, want 3 replicas of %d bytes", name, listing, sizeBytes)
		}
	}
}
