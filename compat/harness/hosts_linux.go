package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrNoHosts means that this machine cannot make test hosts. A test should skip.
var ErrNoHosts = errors.New("test hosts need root, and the programs ip and nsenter")

// A Network is test hosts on one switch, which is joined to nothing else. They
// share this machine's files. All of it goes when it is closed, or when this
// process ends.
type Network struct {
	Hosts []*Host
	// Dir is for files that last as long as the network does.
	Dir string
	hub *Host
}

// A Host has its own name, address, processes and mounts.
type Host struct {
	Name, IP string
	init     *exec.Cmd // its first process; the kernel kills all others when that ends
	alive    io.Closer
}

// Hosts makes a network of hosts with these names, which they can all resolve.
func Hosts(ctx context.Context, names ...string) (n *Network, err error) {
	if os.Geteuid() != 0 || need("ip", "") != nil || need("nsenter", "") != nil {
		return nil, ErrNoHosts
	}
	n = &Network{}
	if n.Dir, err = os.MkdirTemp("", "hosts-"); err != nil {
		return nil, err
	}
	if err = errors.Join(os.Chmod(n.Dir, 0o755), n.build(ctx, names)); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Network) build(ctx context.Context, names []string) (err error) {
	if n.hub, err = newHost("switch", ""); err != nil {
		return err
	}
	table, wiring := "127.0.0.1 localhost\n", "link add switch up type bridge\n"
	for i, name := range names {
		h, err := newHost(name, fmt.Sprintf("10.77.0.%d", i+1))
		if err != nil {
			return err
		}
		n.Hosts = append(n.Hosts, h)
		table += h.IP + " " + name + "\n"
		wiring += fmt.Sprintf("link add port%d up master switch type veth peer name eth0 netns %d\n", i, h.init.Process.Pid)
	}
	hostsFile := filepath.Join(n.Dir, "hosts")
	if err := os.WriteFile(hostsFile, []byte(table), 0o644); err != nil {
		return err
	}
	if err := n.hub.ip(ctx, wiring); err != nil {
		return err
	}
	for _, h := range n.Hosts {
		const script = `mount -t proc proc /proc && mount --bind "$1" /etc/hosts && echo "$2" >/proc/sys/kernel/hostname &&
			ip link set lo up && ip address add "$3/24" dev eth0 && ip link set eth0 up`
		if _, err := Output(h.Command(exec.CommandContext(ctx, "sh", "-c", script, "sh", hostsFile, h.Name, h.IP))); err != nil {
			return err
		}
	}
	return nil
}

func newHost(name, ip string) (h *Host, err error) {
	// Ignoring SIGCHLD has the kernel reap orphans.
	h = &Host{Name: name, IP: ip, init: exec.Command("env", "--ignore-signal=CHLD", "cat")}
	h.init.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWUTS,
		Unshareflags: unix.CLONE_NEWNS, // Go then makes its mounts private
		Setpgid:      true,
	}
	if h.alive, err = h.init.StdinPipe(); err != nil {
		return nil, err
	}
	if err = h.init.Start(); errors.Is(err, unix.EPERM) {
		err = ErrNoHosts
	}
	return h, err
}

// Close ends every process on the hosts, and deletes Dir.
func (n *Network) Close() error {
	for _, h := range append(slices.Clone(n.Hosts), n.hub) {
		if h != nil && h.init.Process != nil {
			h.Signal(syscall.SIGCONT) // an nsenter that is stopped would never reap its child
			h.alive.Close()
			_ = h.init.Wait() // it has nothing to say
		}
	}
	return os.RemoveAll(n.Dir)
}

// Host finds a host by name.
func (n *Network) Host(name string) *Host {
	return n.Hosts[slices.IndexFunc(n.Hosts, func(h *Host) bool { return h.Name == name })]
}

// Command changes a command that has not started so that it runs on the host.
func (h *Host) Command(command *exec.Cmd) *exec.Cmd {
	dir, _ := filepath.Abs(command.Dir) // nsenter says so if it is missing
	command.Args = append([]string{"nsenter", "--target", strconv.Itoa(h.init.Process.Pid), "--net", "--mount", "--uts", "--pid", "--wdns=" + dir, command.Path}, OnHosts(command.Args[1:])...)
	command.Path, _ = exec.LookPath("nsenter") // Hosts has found it
	if command.Cancel != nil {
		command.Cancel = func() error { return signalEntered(command.Process, syscall.SIGKILL) }
	}
	return command
}

// OnHosts takes out of a JVM's arguments what would keep it from resolving the hosts' names.
func OnHosts(args []string) []string {
	return slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-Djdk.net.hosts.file=") })
}

// signalEntered signals the program that an nsenter has started.
func signalEntered(nsenter *os.Process, signal syscall.Signal) error {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", nsenter.Pid))
	if child, err := strconv.Atoi(strings.TrimSpace(string(children))); err == nil {
		_ = syscall.Kill(child, signal) // it may just have ended
		return nsenter.Signal(syscall.SIGCONT)
	}
	return nsenter.Signal(signal)
}

func (h *Host) ip(ctx context.Context, script string) error {
	command := exec.CommandContext(ctx, "nsenter", "--target", strconv.Itoa(h.init.Process.Pid), "--net", "ip", "-batch", "-")
	command.Stdin = strings.NewReader(script)
	_, err := Output(command)
	return err
}

// Signal signals every program on the host: SIGSTOP freezes it, and SIGKILL is
// a crash that spares the page cache.
func (h *Host) Signal(signal syscall.Signal) {
	ours, err := os.Readlink(h.proc("ns/net"))
	if err != nil {
		return
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == h.init.Process.Pid || pid == os.Getpid() {
			continue
		}
		if theirs, _ := os.Readlink("/proc/" + entry.Name() + "/ns/net"); theirs == ours {
			_ = syscall.Kill(pid, signal) // it may just have ended
		}
	}
}

func (h *Host) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", h.init.Process.Pid, name) }

// Path is how this process reaches a file as the host sees it, on any disk of its own.
func (h *Host) Path(path string) string { return h.proc("root") + path }

// AddDisk gives the host a small disk, in memory, at a folder that it makes.
func (h *Host) AddDisk(ctx context.Context, dir string, sizeBytes int64) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	_, err := Output(h.Command(exec.CommandContext(ctx, "mount", "-t", "tmpfs", "-o", fmt.Sprintf("size=%d,mode=755", sizeBytes), "disk", dir)))
	return err
}

// FillDisk leaves no room on a disk from AddDisk. It shrinks the disk first, so that this costs no memory.
func (h *Host) FillDisk(ctx context.Context, dir string) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(h.Path(dir), &disk); err != nil {
		return err
	}
	const slackBytes = 8 << 20 // for what is written meanwhile
	used := int64(disk.Blocks-disk.Bfree) * disk.Bsize
	_ = h.ResizeDisk(ctx, dir, used+slackBytes) // if it has outgrown that, the filler does it all
	filler, err := os.Create(h.Path(filepath.Join(dir, "filler")))
	if err != nil {
		return err
	}
	defer filler.Close()
	for zeros := make([]byte, 1<<20); err == nil; {
		_, err = filler.Write(zeros)
	}
	if errors.Is(err, unix.ENOSPC) {
		return nil
	}
	return err
}

// FreeDisk undoes FillDisk.
func (h *Host) FreeDisk(ctx context.Context, dir string, sizeBytes int64) error {
	return errors.Join(os.Remove(h.Path(filepath.Join(dir, "filler"))), h.ResizeDisk(ctx, dir, sizeBytes))
}

// ResizeDisk changes the size of a disk from AddDisk.
func (h *Host) ResizeDisk(ctx context.Context, dir string, sizeBytes int64) error {
	_, err := Output(h.Command(exec.CommandContext(ctx, "mount", "-o", fmt.Sprint("remount,size=", sizeBytes), dir)))
	return err
}

// Dial connects from the host to an IP address and port. It suits [http.Transport].
func (h *Host) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	namespace, err := os.Open(h.proc("ns/net"))
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // for good: the thread ends with the goroutine
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			conn, err = new(net.Dialer).DialContext(ctx, network, address)
		}
	}()
	<-done
	return conn, err
}

// Mute silently drops what some hosts send to others, until [Network.Heal].
func (n *Network) Mute(ctx context.Context, from, to []*Host) error {
	var errs []error
	for _, sender := range from {
		var script string
		for _, receiver := range to {
			script += "neighbour replace " + receiver.IP + " lladdr 02:00:00:00:00:00 dev eth0 nud permanent\n" // nobody's
		}
		errs = append(errs, sender.ip(ctx, script))
	}
	return errors.Join(errs...)
}

// Cut is [Network.Mute] in both directions.
func (n *Network) Cut(ctx context.Context, some, others []*Host) error {
	return errors.Join(n.Mute(ctx, some, others), n.Mute(ctx, others, some))
}

// Isolate cuts some hosts off from all the rest.
func (n *Network) Isolate(ctx context.Context, some ...*Host) error {
	return n.Cut(ctx, some, slices.DeleteFunc(slices.Clone(n.Hosts), func(h *Host) bool { return slices.Contains(some, h) }))
}

// Heal mends every cut.
func (n *Network) Heal(ctx context.Context) error {
	var errs []error
	for _, h := range n.Hosts {
		errs = append(errs, h.ip(ctx, "neighbour flush dev eth0 nud permanent\n"))
	}
	return errors.Join(errs...)
}
