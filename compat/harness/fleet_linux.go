package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const deployPatience = 2 * time.Minute

// A Plan shapes a [Fleet].
type Plan struct {
	Masters, Workers, Racks int
	Settings                []string // key=value, for the whole cluster
	DiskBytes               int64    // if set, each node's folder is a disk of its own, of this size
	SpareHosts              []string // further hosts, with nothing on them
}

// A Fleet is Howdah on test hosts, set up by the commands that an operator would
// type. The hosts are "master1", "worker1" and so on, and "client".
type Fleet struct {
	*Network
	Masters, Workers []*Node
	// Client is a host that has the cluster's settings, in ConfDir, and no credentials.
	Client  *Host
	ConfDir string

	howdah Howdah
}

// A Node is a master or worker, on a host of its own. It belongs to one goroutine at a time.
type Node struct {
	*Host
	Role, Dir, Rack string
	Log             string // the file that takes its output

	fleet   *Fleet
	process *exec.Cmd
	exited  chan struct{}
}

// Deploy starts a cluster on new hosts, and returns when every node has joined. Close it.
func (h Howdah) Deploy(ctx context.Context, plan Plan) (*Fleet, error) {
	names := append([]string{"client"}, plan.SpareHosts...)
	for i := range plan.Masters {
		names = append(names, fmt.Sprint("master", i+1))
	}
	for i := range plan.Workers {
		names = append(names, fmt.Sprint("worker", i+1))
	}
	network, err := Hosts(ctx, names...)
	if err != nil {
		return nil, err
	}
	f := &Fleet{Network: network, Client: network.Host("client"), ConfDir: filepath.Join(network.Dir, "client", "conf"), howdah: h}
	if err := f.deploy(ctx, plan); err != nil {
		return nil, errors.Join(fmt.Errorf("%w\n%s", err, f.LogTails()), f.Close())
	}
	return f, nil
}

func (f *Fleet) deploy(ctx context.Context, plan Plan) error {
	for i := range plan.Masters {
		f.NewNode("master", fmt.Sprint("master", i+1))
	}
	for i := range plan.Workers {
		f.NewNode("worker", fmt.Sprint("worker", i+1)).Rack = fmt.Sprint("/rack-", i%max(plan.Racks, 1)+1)
	}
	for _, node := range f.Nodes() {
		if plan.DiskBytes > 0 {
			if err := node.AddDisk(ctx, node.Dir, plan.DiskBytes); err != nil {
				return err
			}
		}
	}
	founding := []string{"--host", f.Masters[0].IP}
	for _, setting := range plan.Settings {
		founding = append(founding, "-D", setting)
	}
	if err := f.Masters[0].Start("", founding...); err != nil {
		return err
	}
	if err := f.AwaitLive(ctx, f.Masters[0]); err != nil {
		return err
	}
	for _, node := range f.Nodes()[1:] {
		if err := node.Join(ctx); err != nil {
			return err
		}
	}
	if err := f.AwaitLive(ctx, f.Nodes()...); err != nil {
		return err
	}
	return f.FetchSettings(ctx)
}

// NewNode adds a node that has not started, on one of the hosts.
func (f *Fleet) NewNode(role, host string) *Node {
	node := &Node{Host: f.Host(host), Role: role, Dir: filepath.Join(f.Dir, host), Log: filepath.Join(f.Dir, host+".log"), fleet: f}
	if role == "master" {
		f.Masters = append(f.Masters, node)
	} else {
		f.Workers = append(f.Workers, node)
	}
	return node
}

// Drop forgets a node that has left the cluster.
func (f *Fleet) Drop(node *Node) {
	isIt := func(other *Node) bool { return other == node }
	f.Masters, f.Workers = slices.DeleteFunc(f.Masters, isIt), slices.DeleteFunc(f.Workers, isIt)
}

// Install replaces the program for every process that starts from now on.
func (f *Fleet) Install(h Howdah) { f.howdah = h }

// Program returns the one that is installed.
func (f *Fleet) Program() Howdah { return f.howdah }

// Nodes returns the masters and then the workers.
func (f *Fleet) Nodes() []*Node { return slices.Concat(f.Masters, f.Workers) }

// Operator runs howdah with the operator's credential, on the first master that is running.
func (f *Fleet) Operator(ctx context.Context, args ...string) *exec.Cmd {
	return f.Masters[max(slices.IndexFunc(f.Masters, (*Node).Running), 0)].Howdah(ctx, args...)
}

// OnClient runs howdah on the client's host.
func (f *Fleet) OnClient(ctx context.Context, args ...string) *exec.Cmd {
	return f.command(ctx, f.Client, filepath.Dir(f.ConfDir), args...)
}

func (f *Fleet) command(ctx context.Context, host *Host, home string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, string(f.howdah), args...)
	command.Env = controlEnvironment(home)
	return host.Command(command)
}

func (f *Fleet) runningMaster() string {
	return f.Masters[max(slices.IndexFunc(f.Masters, (*Node).Running), 0)].IP
}

// FetchSettings brings the client's settings up to date.
func (f *Fleet) FetchSettings(ctx context.Context) error {
	secret, err := Output(f.Operator(ctx, "cluster", "invite", "client"))
	if err != nil {
		return err
	}
	fetch := f.OnClient(ctx, "conf", "fetch", f.runningMaster(), "--secret-file", "-")
	fetch.Stdin = strings.NewReader(secret)
	_, err = Output(fetch)
	return err
}

// A NodeStatus is a line of "howdah status".
type NodeStatus struct {
	Name, Host, Rack string
	Live, Leader     bool
}

// Status returns each node's status by its IP address.
func (f *Fleet) Status(ctx context.Context) (map[string]NodeStatus, error) {
	text, err := Output(f.Operator(ctx, "status", "--json"))
	if err != nil {
		return nil, err
	}
	var status struct{ Nodes []NodeStatus }
	err = json.Unmarshal([]byte(text), &status)
	nodes := map[string]NodeStatus{}
	for _, node := range status.Nodes {
		nodes[node.Host] = node
	}
	return nodes, err
}

// Leader waits until a master leads, and returns it.
func (f *Fleet) Leader(ctx context.Context) (leader *Node, err error) {
	err = f.await(ctx, func(status map[string]NodeStatus) error {
		if i := slices.IndexFunc(f.Masters, func(m *Node) bool { return status[m.IP].Leader }); i >= 0 {
			leader = f.Masters[i]
			return nil
		}
		return errors.New("no master leads")
	})
	return leader, err
}

// AwaitLive returns when these nodes have all joined and are ready.
func (f *Fleet) AwaitLive(ctx context.Context, nodes ...*Node) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return f.await(ctx, func(status map[string]NodeStatus) error {
		for _, node := range nodes {
			if !node.Running() {
				cancel()
				return fmt.Errorf("the %s on %s has ended", node.Role, node.Name)
			}
		}
		if i := slices.IndexFunc(nodes, func(n *Node) bool { return !status[n.IP].Live }); i >= 0 {
			return fmt.Errorf("the %s on %s is not live", nodes[i].Role, nodes[i].Name)
		}
		return nil
	})
}

func (f *Fleet) await(ctx context.Context, check func(map[string]NodeStatus) error) error {
	ctx, cancel := context.WithTimeout(ctx, deployPatience)
	defer cancel()
	for {
		status, statusErr := f.Status(ctx)
		err := check(status)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return errors.Join(err, statusErr)
		}
	}
}

// LogTails returns the end of every node's log.
func (f *Fleet) LogTails() (text string) {
	for _, node := range f.Nodes() {
		log, _ := os.ReadFile(node.Log) // it may never have started
		text += fmt.Sprintf("--- %s\n%s", node.Name, tail(log))
	}
	return text
}

// Howdah runs a command on the node's host, with its folder as HOWDAH_HOME.
func (n *Node) Howdah(ctx context.Context, args ...string) *exec.Cmd {
	return n.fleet.command(ctx, n.Host, n.Dir, args...)
}

// Join starts a new node with a new secret.
func (n *Node) Join(ctx context.Context, flags ...string) error {
	secret, err := Output(n.fleet.Operator(ctx, "cluster", "invite", n.Role))
	if err != nil {
		return err
	}
	return n.Start(secret, append(flags, "--join", n.fleet.runningMaster())...)
}

// Start starts the node's process, and does not wait for it to be ready. One
// that has joined before needs no secret and no flags.
func (n *Node) Start(secret string, flags ...string) error {
	log, err := os.OpenFile(n.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	if n.Rack != "" {
		flags = append(flags, "--rack", n.Rack)
	}
	process := n.fleet.command(context.Background(), n.Host, filepath.Join(n.Dir, "no-home"), append([]string{n.Role, "--dir", n.Dir}, flags...)...)
	process.Stdout, process.Stderr = log, log
	if secret != "" {
		process.Env = append(process.Env, "HOWDAH_JOIN_SECRET="+secret)
	}
	if err := process.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	n.process, n.exited = process, exited
	go func() {
		_ = process.Wait() // its log says more than its status
		close(exited)
	}()
	return nil
}

// Running reports whether the node's process has started and not ended.
func (n *Node) Running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return n.process != nil
	}
}

// Exited is closed when the process that was last started has ended.
func (n *Node) Exited() <-chan struct{} { return n.exited }

// Stop signals the node's process, but not its containers, and waits for it to end.
func (n *Node) Stop(signal syscall.Signal) {
	if n.Running() {
		_ = signalEntered(n.process.Process, signal) // it may just have ended
		<-n.exited
	}
}
