package cluster

import (
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/howdah-dev/howdah/internal/conf"
)

// maxLogMB bounds the log of a local cluster's node. One older file of this size is kept beside it.
const maxLogMB = 16

func newLog(output io.Writer, c *conf.Conf) *slog.Logger {
	options := &slog.HandlerOptions{Level: conf.LogLevel.Get(c)}
	if conf.LogAsJSON.Get(c) {
		return slog.New(slog.NewJSONHandler(output, options))
	}
	return slog.New(slog.NewTextHandler(output, options))
}

// stderrPath is the file beside a log that takes what a process says as it dies.
func stderrPath(log string) string { return strings.TrimSuffix(log, ".log") + ".out" }

// lastLine returns the end of a file, which for a process that died early is its reason.
func lastLine(path string) string {
	data, _ := os.ReadFile(path) // no file, no reason
	text := strings.TrimSpace(string(data))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
