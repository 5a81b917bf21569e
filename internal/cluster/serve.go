package cluster

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/trust"
)

// Process describes a node that is a process of its own.
type Process struct {
	Role      Role
	Dir, Rack string
	Settings  map[string]string // over those in the site files

	// Either of these puts a new node on a network: see [trust].
	Host   string   // where other hosts reach it
	Join   []string // masters to join; with none, a master founds a cluster
	Secret func() (trust.Secret, error)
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
		output = &lumberjack.Logger{Filename: launcher.log, MaxSize: maxLogMB, MaxBackups: 1}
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
	flags, err := conf.New(p.Settings)
	if err != nil {
		return err
	}
	config := Config{Role: p.Role, ConfDir: conf.Dir(), Rack: cmp.Or(p.Rack, DefaultRack), Log: newLog(output, flags)}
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
	enrolled, err := p.enrol(ctx, &config)
	if err == nil && enrolled == nil {
		err = p.configureLocal(&config, launcher)
	}
	if err != nil {
		return err
	}
	// Only now are all settings known. The identity logs through the same pointer, and is idle until the ports open.
	*config.Log = *newLog(output, config.Conf)
	if enrolled != nil {
		*config.Log = *config.Log.With("self", config.Name)
		if config.Listeners, err = enrolled.listen(); err != nil {
			return err
		}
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
	if enrolled != nil {
		server.background(func(ctx context.Context) { enrolled.follow(ctx, server) })
	}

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

func (p Process) configureLocal(config *Config, launcher *launcher) (err error) {
	if config.Conf, err = conf.Load(p.Settings); err != nil {
		return err
	}
	if launcher != nil {
		config.Listeners, err = launcher.listeners(p.Role)
	} else {
		config.Listeners, err = p.Role.listen(config.Conf)
	}
	return err
}
