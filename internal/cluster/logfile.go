package cluster

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLogBytes bounds a node's log. One older file of this size is kept beside it.
const maxLogBytes = 16 << 20

func openLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// rotatingLog bounds a log that is already open. It swaps the file under the
// descriptor, so that when that is stderr a crash report goes to the new file
// too. Its caller, a [slog.Handler], makes one Write at a time.
type rotatingLog struct {
	file     *os.File
	path     string
	maxBytes int64
}

func (l *rotatingLog) Write(p []byte) (int, error) {
	info, err := l.file.Stat()
	if err == nil && info.Size()+int64(len(p)) > l.maxBytes {
		err = l.rotate()
	}
	if err != nil {
		return 0, err
	}
	return l.file.Write(p)
}

func (l *rotatingLog) rotate() error {
	if err := os.Rename(l.path, l.path+".1"); err != nil && !os.IsNotExist(err) {
		return err
	}
	next, err := openLog(l.path)
	if err != nil {
		return err
	}
	defer next.Close()
	return unix.Dup2(int(next.Fd()), int(l.file.Fd()))
}

// lastLine returns the end of a log, which for a process that died early is its reason.
func lastLine(path string) string {
	data, _ := os.ReadFile(path) // no log, no reason
	text := strings.TrimSpace(string(data))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
