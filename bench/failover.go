package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/conf"
)

// failoverLimit is the most that writes may pause, at the 99th percentile.
const failoverLimit = 2 * time.Second

// failover times how long writes pause when the leader of three masters is killed, or freezes.
func failover(l *lab) (err error) {
	if !l.has(howdah) {
		return nil
	}
	cluster, err := l.howdah.Start(l.ctx, "--masters", "3")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	settings, err := conf.LoadDir(cluster.ConfDir, nil)
	if err != nil {
		return err
	}
	client, err := hdfs.New(hdfs.Config{Settings: settings.All()})
	if err != nil {
		return err
	}
	defer client.Close()
	killed, err := l.pauses(cluster, client, syscall.SIGKILL, l.scaled(100))
	if err != nil {
		return err
	}
	frozen, err := l.pauses(cluster, client, syscall.SIGSTOP, l.scaled(5))
	if err != nil {
		return err
	}
	l.table = append(l.table,
		comparison{work: "Writes resume after `kill -9` of the leader, median", unit: seconds, ours: killed[len(killed)/2]},
		comparison{work: "The same, 99th percentile", unit: seconds, ours: killed[(99*len(killed)-1)/100], peer: "The limit", theirs: failoverLimit.Seconds(), target: 1},
		comparison{work: "Writes resume after the leader freezes, median", unit: seconds, ours: frozen[len(frozen)/2]})
	return nil
}

// pauses returns, in order of size, the seconds from each signal until a file that
// was begun after it is closed. Another client's calls are under way meanwhile.
func (l *lab) pauses(cluster *harness.Cluster, client *hdfs.Client, signal syscall.Signal, trials int) (pauses []float64, err error) {
	for range trials {
		pid, err := l.howdah.SignalLeader(l.ctx, cluster, 0)
		if err != nil {
			return nil, err
		}
		ctx, stop := context.WithCancel(l.ctx)
		dir, background := "/"+l.newName(), make(chan error, 1)
		go func() {
			var err error
			for i := 0; err == nil && ctx.Err() == nil; i++ {
				err = writeSmallFile(l.ctx, client, fmt.Sprint(dir, "/", i))
			}
			background <- err
		}()
		before := writeSmallFile(l.ctx, client, dir+"/before")
		began := time.Now()
		err = errors.Join(before, syscall.Kill(pid, signal), writeSmallFile(l.ctx, client, dir+"/after"))
		pauses = append(pauses, time.Since(began).Seconds())
		stop()
		if err = errors.Join(err, <-background); signal != syscall.SIGKILL {
			err = errors.Join(err, syscall.Kill(pid, syscall.SIGKILL))
		}
		_, lost := client.Stat(l.ctx, dir+"/before")
		_, down := harness.Output(l.howdah.Control(l.ctx, cluster, "up", "--detach"))
		if err = errors.Join(err, lost, down); err != nil {
			return nil, err
		}
	}
	slices.Sort(pauses)
	return pauses, nil
}

func writeSmallFile(ctx context.Context, client *hdfs.Client, name string) error {
	w, err := client.Create(ctx, name, hdfs.CreateOptions{})
	if err != nil {
		return err
	}
	_, err = w.Write(make([]byte, 4096))
	return errors.Join(err, w.Close())
}
