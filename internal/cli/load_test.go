package cli_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/howdah-dev/howdah/hdfs"
)

// A load is clients that write, append and rename without a pause, and one that
// keeps a file open. None of their calls may fail. It knows what was acknowledged.
type load struct {
	*shell
	stop    context.CancelFunc
	running sync.WaitGroup
	rounds  [loadWriters + 1]atomic.Int64

	mu    sync.Mutex
	files map[string][]byte // that are closed, and will not change again
}

const loadWriters = 2

func (sh *shell) connect() *hdfs.Client {
	client, err := hdfs.New(hdfs.Config{Settings: sh.conf().All()})
	sh.must(err)
	sh.Cleanup(func() { client.Close() })
	return client
}

// pause leaves the machine to the servers.
func pause() { time.Sleep(20 * time.Millisecond) }

func randomBytes(most int) []byte {
	data := make([]byte, 1+rand.IntN(most))
	_, _ = rand.NewChaCha8([32]byte{byte(len(data)), byte(len(data) >> 8)}).Read(data)
	return data
}

func (sh *shell) startLoad(dir string) *load {
	ctx, stop := context.WithCancel(sh.Context())
	l, client := &load{shell: sh, stop: stop, files: map[string][]byte{}}, sh.connect()
	sh.Cleanup(func() { l.end() })
	run := func(i int, round func(name string) error) {
		l.running.Go(func() {
			for ; ctx.Err() == nil; l.rounds[i].Add(1) {
				if err := round(fmt.Sprintf("%s/%d-%d", dir, i, l.rounds[i].Load())); err != nil {
					sh.Errorf("a client's call failed: %v", err)
					stop()
				}
			}
		})
	}
	for i := range loadWriters {
		run(i, func(name string) error { return l.writeFile(client, name) })
	}
	run(loadWriters, func(name string) error { return l.holdFile(ctx, client, name) })
	l.progress()
	return l
}

func (l *load) writeFile(client *hdfs.Client, name string) error {
	ctx, first, second := context.Background(), randomBytes(50_000), randomBytes(1000)
	write := func(data []byte, w *hdfs.Writer, err error) error {
		if err == nil {
			_, err = w.Write(data)
			err = errors.Join(err, w.Close())
		}
		return err
	}
	w, err := client.Create(ctx, name+".new", hdfs.CreateOptions{})
	if err = write(first, w, err); err == nil {
		w, err = client.Append(ctx, name+".new", hdfs.AppendOptions{})
		err = write(second, w, err)
	}
	if err == nil {
		err = client.Rename(ctx, name+".new", name, hdfs.RenameOptions{})
	}
	l.acknowledge(name, append(first, second...), err)
	pause()
	return err
}

// holdFile writes one file for as long as the load lasts.
func (l *load) holdFile(ctx context.Context, client *hdfs.Client, name string) error {
	w, err := client.Create(context.Background(), name, hdfs.CreateOptions{BlockSize: 1 << 20})
	if err != nil {
		return err
	}
	var all []byte
	for ; ctx.Err() == nil && err == nil; pause() {
		data := randomBytes(20_000)
		if _, err = w.Write(data); err == nil {
			all, err = append(all, data...), w.Sync()
		}
		l.rounds[loadWriters].Add(1)
	}
	err = errors.Join(err, w.Close())
	l.acknowledge(name, all, err)
	return err
}

func (l *load) acknowledge(name string, data []byte, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.files[name] = data
	}
}

// acknowledged returns the files so far.
func (l *load) acknowledged() map[string][]byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.files)
}

// progress waits until every client has begun and ended a round.
func (l *load) progress() {
	l.Helper()
	for i := range l.rounds {
		before := l.rounds[i].Load()
		l.eventually("the clients go on", func() bool { return l.Failed() || l.rounds[i].Load() > before+1 })
	}
	if l.Failed() {
		l.FailNow()
	}
}

func (l *load) end() map[string][]byte {
	l.stop()
	l.running.Wait()
	return l.acknowledged()
}

// verify compares the checksums of files with those of what was written.
func (sh *shell) verify(files map[string][]byte) {
	sh.Helper()
	client := sh.connect()
	for name, want := range files {
		file, err := client.Open(sh.Context(), name)
		sh.must(err)
		got, err := io.ReadAll(file)
		if sh.must(errors.Join(err, file.Close())); !bytes.Equal(got, want) {
			sh.Fatalf("%s has %d bytes with SHA-256 %x; %d with %x were acknowledged", name, len(got), sha256.Sum256(got), len(want), sha256.Sum256(want))
		}
	}
}
