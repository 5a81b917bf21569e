package cluster

import (
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/howdah-dev/howdah/internal/conf"
)

// Process describes a node that is a process of its own.
type Process struct {
	Role      Role
	Dir, Rack string
	Settings  map[string]string // over those in the site files
}

// Serve makes this process a node until the context ends or a service fails.
// It logs to stderr.
func (p Process) Serve(ctx context.Context) (err error) {
	// A node's rows and blocks are outside Go's heap, which is small and would
	// otherwise be collected many times a second.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var output io.Writer = os.Stderr
	launcher := findLauncher()
	if launcher != nil {
		output = &rotatingLog{file: os.Stderr, path: launcher.log, maxBytes: maxLogBytes}
		defer func() {
			if err != nil {
				launcher.report(err)
			}
		}()
		go func() {
			if launcher.abandoned() {
				cancel()
			}
		}()
	}
	config := Config{Role: p.Role, ConfDir: conf.Dir(), Rack: p.Rack, Log: slog.New(slog.NewTextHandler(output, nil))}
	if config.Conf, err = conf.Load(p.Settings); err != nil {
		return err
	}
	if config.Dir, err = filepath.Abs(p.Dir); err != nil {
		return err
	}
	if err := makeDir(config.Dir, p.Role.dirMode()); err != nil {
		return err
	}
	lock, err := lockDir(config.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if launcher != nil {
		config.Listeners, err = launcher.listeners(p.Role)
	} else {
		config.Listeners, err = p.Role.listen(config.Conf)
	}
	if err != nil {
		return err
	}
	server, err := Start(config)
	if err != nil {
		return err
	}
	defer func() {
		if err := server.Close(); err != nil {
			server.Log.Error("did not stop cleanly", "error", err)
		}
	}()

	for ready := server.Ready(); ; {
		select {
		case <-ready:
			ready = nil
			server.Log.Info("ready", "role", p.Role, "pid", os.Getpid(), "web", server.Listeners[webPort].Addr())
			if launcher != nil {
				launcher.report(nil)
			}
		case err := <-server.Failed():
			return err
		case <-ctx.Done():
			server.Log.Info("stopping")
			return nil
		}
	}
}
