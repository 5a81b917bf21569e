package harness

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Workers is the size of every cluster, and its number of replicas.
const Workers = 3

// A Cluster is Apache Hadoop or Howdah, running as processes on this machine.
type Cluster struct {
	// Dir holds the cluster's data and logs, and is deleted by Stop.
	Dir string
	// ConfDir holds the site files with which a client reaches the cluster.
	ConfDir string
	// URI names the file system without ConfDir's help: hdfs://host:port.
	URI string
	// Web is the HTTP address of Howdah's master or Apache's NameNode: http://host:port.
	Web string
	// PIDs are the daemons' process ids.
	PIDs []int
	// StartTime is how long the daemons took until all were serving.
	StartTime time.Duration

	guard   *guard
	daemons []*daemon
}

// Stop ends the cluster's processes and deletes its data.
func (c *Cluster) Stop() error {
	err := c.guard.release()
	for _, d := range c.daemons {
		<-d.exited
	}
	return errors.Join(err, os.RemoveAll(c.Dir))
}

// A guard is a shell that runs a clean-up script when its input closes. The
// kernel closes it if we die, so that no crash or time-out leaves daemons behind.
// It leads a process group of its own, out of the reach of Ctrl-C.
type guard struct {
	shell *exec.Cmd
	input io.Closer
}

func startGuard(script string, args ...string) (*guard, error) {
	shell := exec.Command("sh", append([]string{"-c", "read -r _; " + script, "guard"}, args...)...)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &guard{shell, input}, shell.Start()
}

// release runs the script and waits for it. A script may end by killing its own group.
func (g *guard) release() error {
	g.input.Close()
	err := g.shell.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && !exit.Exited() {
		return nil
	}
	return err
}

// A daemon is a child in a guard's process group, with its output in a file.
type daemon struct {
	log    string
	exited chan struct{}
}

func (c *Cluster) startDaemon(command *exec.Cmd, logPath string) error {
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: c.guard.shell.Process.Pid}
	if err := command.Start(); err != nil {
		return err
	}
	d := &daemon{log: logPath, exited: make(chan struct{})}
	go func() {
		_ = command.Wait() // its log says more than its status
		close(d.exited)
	}()
	c.daemons = append(c.daemons, d)
	c.PIDs = append(c.PIDs, command.Process.Pid)
	return nil
}

// crashed reports the first daemon that has exited.
func (c *Cluster) crashed() error {
	for _, d := range c.daemons {
		select {
		case <-d.exited:
			log, err := os.ReadFile(d.log)
			return errors.Join(errors.New("a daemon exited; "+d.log+" ends:\n"+string(tail(log))), err)
		default:
		}
	}
	return nil
}
