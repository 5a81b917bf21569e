package supervisor

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

// processName is how a supervisor knows that it is one, and what ps shows.
const processName = "howdah-supervisor"

func init() {
	if len(os.Args) != 1 || os.Args[0] != processName {
		return
	}
	if err := supervise(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", processName, err)
		os.Exit(1)
	}
	syscall.Exit(0) // os.Exit would dawdle under the race detector
}

// supervise runs programs, one at a time, until its input ends.
func supervise() error {
	if err := errors.Join(adoptOrphans(), hideInheritedFiles()); err != nil {
		return err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	// Left alone, each of these would end us before we had ended the program.
	ctx, quit := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	defer quit()
	orders := make(chan order)
	go func() {
		defer quit()
		for in := gob.NewDecoder(os.Stdin); ; {
			var next order
			if in.Decode(&next) != nil {
				return
			}
			orders <- next
		}
	}()
	out := gob.NewEncoder(os.Stdout)
	tell := func(a answer) { _ = out.Encode(a) } // if nobody listens, the input ends too
	for {
		select {
		case <-ctx.Done():
			return nil
		case next := <-orders:
			if next.Start == nil {
				continue
			}
			pid, err := start(next.Start, null.Fd())
			if err != nil {
				tell(answer{Error: fmt.Sprintf("run %s in %s: %v", next.Start.Args[0], next.Start.Dir, err)})
				continue
			}
			tell(answer{PID: pid})
			exitCode := watch(ctx, pid, orders, next.Start.KillDelay)
			sweep(pid)
			tell(answer{ExitCode: exitCode})
		}
	}
}

// hideInheritedFiles keeps from programs whatever the worker itself inherited,
// such as a listener or a lock.
func hideInheritedFiles() error {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

func start(p *Program, null uintptr) (pid int, err error) {
	attributes := &syscall.SysProcAttr{Setsid: true, Credential: p.User}
	dieWithParent(attributes)
	if p.Cgroup != "" {
		cgroup, err := os.Open(p.Cgroup)
		if err != nil {
			return 0, err
		}
		defer cgroup.Close()
		startIn(cgroup, attributes)
	}
	return syscall.ForkExec(p.Args[0], p.Args, &syscall.ProcAttr{
		Dir: p.Dir, Env: p.Env, Files: []uintptr{null, null, null}, Sys: attributes,
	})
}

// watch waits for the program's first process to end, and ends it if told to.
func watch(ctx context.Context, pid int, orders <-chan order, killDelay time.Duration) (exitCode int) {
	exited := make(chan syscall.WaitStatus)
	go func() {
		for {
			// Adopted orphans are reaped along the way.
			if reaped, status, err := reap(0); reaped == pid || err != nil {
				exited <- status
				return
			}
		}
	}()
	var overdue <-chan time.Time
	for abandoned := ctx.Done(); ; {
		select {
		case status := <-exited:
			if status.Signaled() {
				return 128 + int(status.Signal())
			}
			return status.ExitStatus()
		case next := <-orders:
			if next.Stop {
				next.Signal, overdue = syscall.SIGTERM, time.After(killDelay)
			}
			signalGroup(pid, next.Signal)
		case <-overdue:
			signalGroup(pid, syscall.SIGKILL)
		case <-abandoned:
			abandoned = nil
			signalGroup(pid, syscall.SIGKILL)
		}
	}
}

// sweep kills and reaps until we have no children. The children of each one
// killed become ours, so none escapes, whatever its group or session.
func sweep(group int) {
	signalGroup(group, syscall.SIGKILL)
	for {
		reaped, _, err := reap(syscall.WNOHANG)
		if err != nil {
			return
		}
		if reaped == 0 {
			for _, child := range children() {
				signalGroup(child, syscall.SIGKILL)
				_ = syscall.Kill(child, syscall.SIGKILL) // it is unreaped, so the pid is still its own
			}
			_, _, _ = reap(0) // an error shows on the next round
		}
	}
}

// reap collects one child that has ended. It fails if there are no children.
func reap(options int) (pid int, status syscall.WaitStatus, err error) {
	for {
		if pid, err = syscall.Wait4(-1, &status, options, nil); !errors.Is(err, syscall.EINTR) {
			return pid, status, err
		}
	}
}

func signalGroup(leader int, signal syscall.Signal) {
	_ = syscall.Kill(-leader, signal) // the group may be gone already
}
