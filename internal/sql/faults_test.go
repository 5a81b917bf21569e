//go:build cgo && !nosql

package sql_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/wait"
)

// A flaky file system is the local one, until a move of a table's files meets the fault that is set.
type flaky struct {
	storage.FileSystem
	root storage.Path
}

var (
	movesLeft atomic.Int32
	fault     atomic.Pointer[func() error]
)

func (f flaky) Rename(ctx context.Context, from, to string) error {
	if (strings.Contains(to, "/old/") || !strings.Contains(to, "/_howdah-")) && movesLeft.Add(-1) == 0 {
		if err := (*fault.Load())(); err != nil {
			return err
		}
	}
	return f.FileSystem.Rename(ctx, from, to)
}

func init() {
	storage.Register("flaky", func(s *storage.Store, root storage.Path) (storage.FileSystem, error) {
		local, _, err := s.Resolve("file:///")
		return flaky{local, root}, err
	})
}

func (p player) ageWriters() {
	files, _ := filepath.Glob(filepath.Join(p.local, "t/_howdah-*/alive"))
	for _, file := range files {
		if err := os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
			p.Error(err)
		}
	}
}

// Without the NameNode's one step, a write is cut short at each of its four moves in turn.
func TestOverwriteIsUndoneWhereFilesMoveOneByOne(t *testing.T) {
	t.Parallel()
	p := newPlayer(t, startCluster(t))
	p.play(`
		CREATE EXTERNAL TABLE t (n int) PARTITIONED BY (p int) LOCATION 'flaky://${local}/t'
		INSERT INTO t VALUES (1, 1), (2, 2)`)
	const overwrite, unchanged = "INSERT OVERWRITE TABLE t SELECT n * 10, p FROM t", "\nSELECT sum(n) FROM t\n> 3"
	for move := int32(1); move <= 4; move++ {
		movesLeft.Store(move)
		fault.Store(new(func() error { return errors.New("the disk failed") }))
		p.play(overwrite + "\n! the disk failed" + unchanged)

		movesLeft.Store(move)
		fault.Store(new(func() error { runtime.Goexit(); return nil }))
		var killed sync.WaitGroup
		killed.Go(func() { _, _ = p.run(t.Context(), overwrite) })
		killed.Wait()
		p.play("SELECT sum(n) FROM t\n! MSCK REPAIR TABLE default.t\nMSCK REPAIR TABLE t\n! may still be running")
		p.ageWriters()
		p.play("MSCK REPAIR TABLE t" + unchanged)

		// A writer that was taken for dead goes on, and then undoes the rest itself.
		movesLeft.Store(move)
		fault.Store(new(func() error {
			p.ageWriters()
			newPlayer(t, p.conf).play("MSCK REPAIR TABLE t")
			return nil
		}))
		p.play(overwrite + "\n! MSCK REPAIR has undone it" + unchanged)
	}
	p.play(overwrite + "; SELECT sum(n) FROM t\n> 30")

	// The files of one folder move together, and a failure of any brings all back.
	p.play(strings.Repeat("INSERT INTO t VALUES (1, 1)\n", 5))
	fault.Store(new(func() error { return errors.New("the disk failed") }))
	for move := int32(1); move <= 6; move++ {
		movesLeft.Store(move)
		p.play(overwrite + "\n! the disk failed\nSELECT sum(n) FROM t\n> 35")
	}
	p.play("INSERT OVERWRITE TABLE t VALUES (10, 1), (20, 2)")

	const create = "CREATE TABLE IF NOT EXISTS made LOCATION 'flaky://${local}/made' AS SELECT * FROM t"
	movesLeft.Store(1)
	fault.Store(new(func() error { runtime.Goexit(); return nil }))
	var killed sync.WaitGroup
	killed.Go(func() { _, _ = p.run(t.Context(), create) })
	killed.Wait()
	p.play("SELECT sum(n) FROM made\n! drop it\n" + create + "\n! drop it\nDROP TABLE made; " + create + "; SELECT sum(n) FROM made\n> 30")
}

func TestQueriesSeeAllOfAnInsertOrNone(t *testing.T) {
	t.Parallel()
	settings := startCluster(t)
	p, writer := newPlayer(t, settings), newPlayer(t, settings)
	const partitions = 100
	p.play("CREATE TABLE t (n int) PARTITIONED BY (p int); CREATE TABLE flat (n int)")
	for i := range partitions {
		p.play(fmt.Sprintf("ALTER TABLE t ADD PARTITION (p = %d)", i))
	}
	written := make(chan struct{})
	go func() {
		defer close(written)
		for range 15 {
			writer.play(fmt.Sprintf("INSERT INTO t VALUES (1, 0), (-1, %d); INSERT INTO flat VALUES (1)", partitions-1))
		}
	}()
	for !wait.Happened(written) {
		if got, err := p.run(t.Context(), "SELECT coalesce(sum(n), 0) FROM t"); got != "0\n" && (err == nil || !strings.Contains(err.Error(), "being listed")) {
			t.Errorf("the sum is %q, with the error %v", got, err)
		}
		p.play("SELECT count(*) - (SELECT count(*) FROM flat) FROM flat\n> 0")
	}
}

func TestOverwritesNeverMix(t *testing.T) {
	t.Parallel()
	settings := startCluster(t)
	p := newPlayer(t, settings)
	p.play("CREATE TABLE t (n int) PARTITIONED BY (p int) STORED AS PARQUET")
	var writers sync.WaitGroup
	for n := range 3 {
		writer := newPlayer(t, settings)
		writers.Go(func() {
			for range 3 {
				writer.play(fmt.Sprintf("INSERT OVERWRITE TABLE t VALUES (%d, 1), (%[1]d, 2), (%[1]d, 3)", n))
			}
		})
	}
	writers.Wait()
	p.play("SELECT count(*), count(DISTINCT n) FROM t\n> 3 | 1")

	// The last partition's folder refuses its file, after the others have been emptied and filled.
	p.play(`
		ALTER TABLE t ADD PARTITION (p = 4) LOCATION '/full'
		INSERT OVERWRITE TABLE t VALUES (7, 1), (7, 2), (7, 3)`)
	fsys, _, _ := p.files.Resolve("/")
	if err := storage.HDFS(fsys).SetQuota(t.Context(), "/full", 1, 1<<40); err != nil {
		t.Fatal(err)
	}
	p.play(`
		INSERT OVERWRITE TABLE t VALUES (8, 0), (8, 1), (8, 2), (8, 4)
		! quota
		SELECT sum(n) FROM t
		> 21
		SHOW PARTITIONS t PARTITION (p = 0)`)
}
