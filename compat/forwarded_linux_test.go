//go:build compat

package compat

import (
	"errors"
	"io"
	"net"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/cluster"
)

// A laptop is a network namespace of its own. Its programs can reach nothing
// but the ports that are forwarded to it, as by "ssh -L".
type laptop struct {
	t    *testing.T
	work chan func()
}

func newLaptop(t *testing.T) laptop {
	l := laptop{t, make(chan func())}
	go func() {
		runtime.LockOSThread() // for good: the thread ends with the goroutine
		for do := range l.work {
			do()
		}
	}()
	t.Cleanup(func() { close(l.work) })
	err := l.do(func() error { return unix.Unshare(unix.CLONE_NEWNET) })
	if errors.Is(err, unix.EPERM) {
		t.Skip("making a network namespace needs root")
	}
	check(t, err)
	check(t, l.do(raiseLoopback))
	return l
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

func (l laptop) do(work func() error) error {
	done := make(chan error)
	l.work <- func() { done <- work() }
	return <-done
}

func (l laptop) run(command *exec.Cmd) (stdout string) {
	l.t.Helper()
	check(l.t, l.do(func() (err error) {
		stdout, err = harness.Output(command)
		return err
	}))
	return stdout
}

// forward joins an address on the laptop to one of the cluster's.
func (l laptop) forward(local, remote string) {
	var listener net.Listener
	check(l.t, l.do(func() (err error) {
		listener, err = net.Listen("tcp4", local)
		return err
	}))
	l.t.Cleanup(func() { listener.Close() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.(*net.TCPConn).CloseWrite() // hdfs-native stops sending before it has its last answer
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", remote)
			if err != nil {
				near.Close()
				continue
			}
			go func() {
				defer near.Close()
				defer far.Close()
				go relay(far, near)
				relay(near, far)
			}()
		}
	}()
}

func TestOnlyForwardedPorts(t *testing.T) {
	server := startHowdah(t, smallBlocks, "-Ddfs.datanode.hostname=localhost")
	layout, err := cluster.Load(server.Dir)
	check(t, err)
	web, nameNode := strings.TrimPrefix(server.Web, "http://"), strings.TrimPrefix(server.URI, "hdfs://")

	t.Run("WebHDFS needs one port and no setting", func(t *testing.T) {
		l := newLaptop(t)
		l.forward("127.0.0.1:14000", web)
		l.forward(web, web)
		l.run(python(t, "use_hdfs.py", "http://127.0.0.1:14000", "/other-port"))
		checkSample(t, server, "/other-port")
		l.run(python(t, "use_fsspec.py", strings.Replace(server.Web, "127.0.0.1", "localhost", 1), "/same-port"))
		checkSample(t, server, "/same-port")
	})
	t.Run("rclone needs the workers' own addresses and no setting", func(t *testing.T) {
		l := newLaptop(t)
		l.forward(nameNode, nameNode)
		for _, worker := range layout.Nodes[1:] {
			l.forward(worker.Addresses["blocks"], worker.Addresses["blocks"])
		}
		useRclone(t, server, l.run)
	})
	t.Run("one setting sends a client to the workers' advertised name", func(t *testing.T) {
		l := newLaptop(t)
		l.forward("127.0.0.1:18020", nameNode)
		for _, worker := range layout.Nodes[1:] {
			_, port, _ := net.SplitHostPort(worker.Addresses["blocks"])
			l.forward("127.0.0.1:"+port, worker.Addresses["blocks"])
		}
		const uri, byName = "hdfs://127.0.0.1:18020", "dfs.client.use.datanode.hostname=true"
		l.run(python(t, "use_hdfs_native.py", uri, "/native", byName))
		checkSample(t, server, "/native")

		l.run(fsShell(t, server, "-fs", uri, "-D", byName, "-cp", "/native", "/java"))
		l.run(howdah(t).Command(t.Context(), server.ConfDir, "fs", "-fs", uri, "-D", byName, "-cp", "/java", "/ours"))
		checkSample(t, server, "/ours")
	})
}
