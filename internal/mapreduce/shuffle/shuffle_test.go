package shuffle

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/nodemanager"
)

const (
	secret = "8 bytes!"
	first  = "attempt_7_0001_m_000000_0"
	second = "attempt_7_0001_m_000001_0"
)

type worker struct {
	*testing.T
	*Server
	app nodemanager.Application
}

func startWorker(t *testing.T) *worker {
	listener, err := auth.Listen("127.0.0.1:0")
	check(t, err)
	w := &worker{t, Start(listener, false, slog.New(slog.DiscardHandler)), nodemanager.Application{
		ID: yarn.ApplicationID{Cluster: 7, Serial: 1}, Dir: t.TempDir(), UID: os.Geteuid(),
	}}
	t.Cleanup(func() { w.Close() })
	w.register(w.app, secret)
	return w
}

func (w *worker) register(app nodemanager.Application, secret string) {
	data, err := base64.RawURLEncoding.DecodeString(token.Token{Identifier: []byte("job_7_0001"), Password: []byte(secret)}.URLString())
	check(w.T, err)
	check(w.T, w.StartApplication(app, data))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func indexOf(shares ...string) (index []byte) {
	offset := 0
	for _, share := range shares {
		for _, n := range []int{offset, 1000, len(share)} {
			index = binary.BigEndian.AppendUint64(index, uint64(n))
		}
		offset += len(share)
	}
	return binary.BigEndian.AppendUint64(index, uint64(crc32.ChecksumIEEE(index)))
}

// leave writes a map's output under dir, and returns the path of its file.out.
func leave(t *testing.T, dir, attempt string, shares ...string) string {
	file := filepath.Join(dir, "output", attempt, "file.out")
	check(t, os.MkdirAll(filepath.Dir(file), 0o700))
	check(t, os.WriteFile(file, []byte(strings.Join(shares, "")), 0o600))
	check(t, os.WriteFile(file+".index", indexOf(shares...), 0o600))
	return file
}

func (w *worker) fetch(secret, query string) (status int, body string) {
	uri := "/mapOutput?" + query
	request, err := http.NewRequestWithContext(w.Context(), http.MethodGet, fmt.Sprint("http://127.0.0.1:", w.port, uri), nil)
	check(w.T, err)
	signer := job{secret: []byte(secret)}
	signature := signer.sign(fmt.Sprint(w.port, uri))
	request.Header = http.Header{"name": {"mapreduce"}, "version": {"1.0.0"}, "UrlHash": {signature}}
	response, err := http.DefaultClient.Do(request)
	check(w.T, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	check(w.T, err)
	if response.StatusCode == http.StatusOK && response.Header.Get("ReplyHash") != signer.sign(signature) {
		w.Error("the reply is not signed")
	}
	return response.StatusCode, string(data)
}

func TestAReducerGetsItsShareOfEachMap(t *testing.T) {
	w, large := startWorker(t), strings.Repeat("x", 2*pieceBytes+1)
	leave(t, w.app.Dir, first, "zero", large, "two")
	leave(t, w.app.Dir, second, "zero", "", "two")
	status, body := w.fetch(secret, "job=job_7_0001&reduce=1&map="+first+","+second)
	want := "\x19" + first + "\x8d\x80\x00\x01" + "\x8e\x03\xe8" + "\x01" + large + "\x19" + second + "\x00" + "\x8e\x03\xe8" + "\x01"
	if status != http.StatusOK || body != want {
		t.Errorf("got %d and %d bytes, %.60q; want %d, %.60q", status, len(body), body, len(want), want)
	}
}

func TestTezNamesItsOutputInItsOwnWay(t *testing.T) {
	const spill = "attempt_7_0001_3_00_000000_0_10003_2"
	w := startWorker(t)
	leave(t, w.app.Dir, spill, "zero")
	status, body := w.fetch(secret, "job=job_7_0001&dag=3&reduce=0&map="+spill+"&keepAlive=true")
	if status != http.StatusOK || !strings.HasPrefix(body, "\x24"+spill) || !strings.HasSuffix(body, "zero") {
		t.Errorf("got %d and %q", status, body)
	}
}

func TestRequestsThatAreRefused(t *testing.T) {
	w := startWorker(t)
	leave(t, w.app.Dir, first, "private")
	other := w.app
	other.ID.Serial, other.Dir = 2, t.TempDir()
	w.register(other, "another's") // its token names the first job
	const good = "job=job_7_0001&reduce=0&map=" + first
	for _, c := range []struct {
		secret, query string
		want          int
	}{
		{secret, good, http.StatusOK},
		{"another's", good, http.StatusUnauthorized},
		{"", "job=job_7_0003&reduce=0&map=" + first, http.StatusUnauthorized},
		{"another's", "job=job_7_0002&reduce=0&map=" + first, http.StatusInternalServerError},
		{secret, "job=job_7_0001&reduce=1&map=" + first, http.StatusInternalServerError},
		{secret, "job=job_7_0001&reduce=-1&map=" + first, http.StatusBadRequest},
		{secret, "job=job_7_0001&reduce=0&map=../" + first, http.StatusBadRequest},
		{secret, "job=job_7_0001&reduce=0", http.StatusBadRequest},
		{secret, good + strings.Repeat(","+first, maxMapsPerFetch), http.StatusBadRequest},
	} {
		if status, body := w.fetch(c.secret, c.query); status != c.want {
			t.Errorf("%.70s with the secret %q: got %d %s, want %d", c.query, c.secret, status, body, c.want)
		}
	}
	w.StopApplication(w.app.ID)
	if status, _ := w.fetch(secret, good); status != http.StatusUnauthorized {
		t.Errorf("after the job's end: got %d", status)
	}
}

func TestOnlyTheJobsOwnPlainFilesAreServed(t *testing.T) {
	for name, spoil := range map[string]func(w *worker, file, outside string) error{
		"a link to a file outside": func(_ *worker, file, outside string) error {
			check(t, os.Remove(file))
			return os.Symlink(outside, file)
		},
		"a link to a folder outside": func(_ *worker, file, outside string) error {
			check(t, os.RemoveAll(filepath.Dir(file)))
			return os.Symlink(filepath.Dir(outside), filepath.Dir(file))
		},
		"another user's file, as a hard link gives": func(w *worker, _, _ string) error {
			w.app.UID++
			w.register(w.app, secret)
			return nil
		},
		"a pipe": func(_ *worker, file, _ string) error {
			check(t, os.Remove(file))
			return syscall.Mkfifo(file, 0o600)
		},
		"a file cut short": func(_ *worker, file, _ string) error { return os.Truncate(file, 3) },
		"a damaged index": func(_ *worker, file, _ string) error {
			index := indexOf("private")
			index[23]--
			return os.WriteFile(file+".index", index, 0o600)
		},
	} {
		w := startWorker(t)
		check(t, spoil(w, leave(t, w.app.Dir, first, "private"), leave(t, t.TempDir(), first, "private")))
		if status, body := w.fetch(secret, "job=job_7_0001&reduce=0&map="+first); status != http.StatusInternalServerError {
			t.Errorf("%s: got %d %q", name, status, body)
		}
	}
}

func FuzzReadEntry(f *testing.F) {
	f.Add(indexOf("a", "bc"), uint8(1))
	f.Fuzz(func(t *testing.T, index []byte, reduce uint8) {
		_ = checkIndex(bytes.NewReader(index), int64(len(index))) // it must only not panic
		if e, err := readEntry(bytes.NewReader(index), int64(len(index)), int64(reduce)); err == nil && min(e.offset, e.storedBytes, e.rawBytes) < 0 {
			t.Errorf("got %+v", e)
		}
	})
}
