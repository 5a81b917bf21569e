//go:build unix

package yarn_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
	"github.com/howdah-dev/howdah/internal/yarn/nodemanager"
	"github.com/howdah-dev/howdah/internal/yarn/resourcemanager"
)

// The tests in this folder run a real ResourceManager and NodeManagers in this
// process, with real containers. The test binary also plays other processes.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "worker":
		config := workerConfig(nil, os.Args[1], must(auth.Listen("127.0.0.1:0")), os.Args[2])
		must(nodemanager.Start(config))
		select {}
	case "master": // succeeds on the attempt that its second argument names
		c := must(conf.New(map[string]string{conf.SchedulerAddress.Name: os.Args[1]}))
		if !strings.HasSuffix(os.Getenv("CONTAINER_ID"), "_0"+os.Args[2]+"_000001") {
			fmt.Fprintln(os.Stderr, "not this time")
			os.Exit(7)
		}
		master := must(client.Register(context.Background(), c, *must(token.FromEnvironment()).Find(yarn.MasterTokenKind)))
		for len(os.Args) > 3 && !exists(os.Args[3]) {
			time.Sleep(5 * time.Millisecond)
		}
		if master.Finish(context.Background(), client.ResultSucceeded, "all done") != nil {
			os.Exit(1)
		}
	default:
		os.Exit(m.Run())
	}
}

// patience bounds waits for what should take milliseconds.
const patience = 30 * time.Second

var small = yarn.Resource{MemoryMB: 256, Cores: 1}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, class, text string) {
	t.Helper()
	if err == nil || !ipc.Is(err, class) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want a %s with %q", err, class, text)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

type cluster struct {
	*client.Client
	t       testing.TB
	dir     string // any user may write here
	conf    *conf.Conf
	group   *consensus.Group
	rm      *resourcemanager.ResourceManager
	admin   yarnpb.ResourceManagerAdministrationProtocolServiceClient
	workers []*worker
}

type worker struct {
	*nodemanager.NodeManager
	id  yarn.NodeID
	dir string
}

// startCluster takes settings as pairs of name and value.
func startCluster(t testing.TB, workers int, settings ...string) *cluster {
	c := &cluster{t: t, dir: must(filepath.EvalSymlinks(must(os.MkdirTemp("", "yarn"))))}
	t.Cleanup(func() { os.RemoveAll(c.dir) })
	check(t, os.Chmod(c.dir, 0o777|os.ModeSticky))
	clients, masters := must(auth.Listen("127.0.0.1:0")), must(auth.Listen("127.0.0.1:0"))
	values := map[string]string{
		conf.ResourceManagerAddress.Name: clients.Addr().String(),
		conf.SchedulerAddress.Name:       masters.Addr().String(),
		conf.AllocateHold.Name:           "1h", // so that news which fails to end a hold is noticed
	}
	for i := 0; i < len(settings); i += 2 {
		values[settings[i]] = settings[i+1]
	}
	c.conf = must(conf.New(values))
	c.startMaster(clients, masters)
	t.Cleanup(c.stopMaster)
	c.Client = client.New(client.Config{Conf: c.conf})
	t.Cleanup(c.Close)
	for range workers {
		c.addWorker()
	}
	return c
}

func (c *cluster) startMaster(clients, masters net.Listener) {
	c.group = must(consensus.Open(consensus.Config{
		Dir:      filepath.Join(c.dir, "master"),
		Machines: map[consensus.MachineID]consensus.Machine{resourcemanager.MachineID: resourcemanager.Machine()},
	}))
	admin := must(auth.Listen("127.0.0.1:0"))
	c.admin.Invoker = dial(c.t, admin.Addr().String(), yarn.AdminProtocol, nil)
	c.rm = must(resourcemanager.Start(resourcemanager.Config{Conf: c.conf, ConfDir: c.dir, Group: c.group, Client: clients, Scheduler: masters, Admin: admin}))
}

func (c *cluster) stopMaster() {
	c.rm.Close()
	c.group.Close()
}

func (c *cluster) restartMaster(meanwhile func()) {
	c.stopMaster()
	meanwhile()
	listen := func(address string) (l net.Listener) {
		eventually(c.t, address+" is free", func() bool { l, _ = auth.Listen(address); return l != nil })
		return l
	}
	c.startMaster(listen(c.conf.ResourceManagers()[0]), listen(c.conf.Schedulers()[0]))
}

func workerConfig(c *conf.Conf, dir string, rpc net.Listener, master string) nodemanager.Config {
	return nodemanager.Config{Conf: c, Dir: dir, RPC: rpc, Masters: []string{master}, MemoryMB: 1024, Cores: 4}
}

// addWorker gives worker n the rack /rackN and, where the system has it, the address 127.0.0.(n+2).
func (c *cluster) addWorker() *worker {
	n := len(c.workers)
	rpc, err := auth.Listen(fmt.Sprintf("127.0.0.%d:0", n+2))
	if err != nil {
		rpc = must(auth.Listen("127.0.0.1:0"))
	}
	config := workerConfig(c.conf, filepath.Join(c.dir, fmt.Sprint("worker", n)), rpc, c.conf.ResourceManagers()[0])
	config.Rack = fmt.Sprint("/rack", n)
	address := auth.AddrPort(rpc.Addr())
	w := &worker{must(nodemanager.Start(config)), yarn.NodeID{Host: address.Addr().String(), Port: int32(address.Port())}, config.Dir}
	c.t.Cleanup(func() { w.Close() })
	<-w.Joined()
	c.workers = append(c.workers, w)
	return w
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *cluster) read(name string) string { return string(must(os.ReadFile(c.path(name)))) }

// file writes a file for containers to localise.
func (c *cluster) file(name, content string, mode os.FileMode) client.File {
	check(c.t, os.WriteFile(c.path(name), []byte(content), mode))
	return localFile(c.path(name))
}

func localFile(path string) client.File {
	info := must(os.Stat(path))
	return client.File{Scheme: "file", Path: path, Size: info.Size(), ModTime: info.ModTime()}
}

// shell runs a script, in which $OUT is the cluster's folder.
func (c *cluster) shell(script string) client.Launch {
	return client.Launch{Args: []string{"/bin/bash", "-c", script}, Env: map[string]string{"OUT": c.dir}}
}

// await returns an application's report once it is in a state and its diagnostics have a text.
func (c *cluster) await(id yarn.ApplicationID, state client.State, text string) (app client.Application) {
	c.t.Helper()
	defer func() {
		if c.t.Failed() {
			c.t.Logf("last report: %+v", app)
		}
	}()
	eventually(c.t, fmt.Sprintf("%v is %v with %q", id, state, text), func() bool {
		app = must(c.Application(c.t.Context(), id))
		return app.State == state && strings.Contains(app.Diagnostics, text)
	})
	return app
}

func (c *cluster) awaitContainers(want int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint(want, " containers hold room"), func() bool {
		var count int
		var used yarn.Resource
		for _, n := range must(c.Nodes(c.t.Context())) {
			count, used = count+n.Containers, used.Plus(n.Used)
		}
		return count == want && used.MemoryMB == int64(want)*small.MemoryMB
	})
}

// family is a script whose processes try to survive it. awaitFamily returns them.
const family = `trap '' TERM; sleep 600 & child=$!
	if [ -e /proc/self ]; then escaped=$(setsid sleep 600 >/dev/null & echo $!); fi
	echo $$ $child $escaped >$OUT/pids.new; mv $OUT/pids.new $OUT/pids;`

func (c *cluster) awaitFamily() (alive func() int) {
	eventually(c.t, "the container has started its children", func() bool { return exists(c.path("pids")) })
	pids := strings.Fields(c.read("pids"))
	check(c.t, os.Remove(c.path("pids")))
	return func() (count int) {
		for _, pid := range pids {
			if syscall.Kill(must(strconv.Atoi(pid)), 0) == nil {
				count++
			}
		}
		return count
	}
}

// A driver is an unmanaged master, and the news that it has had.
type driver struct {
	*client.Master
	t         testing.TB
	granted   []client.Container
	completed map[yarn.ContainerID]client.Completion
}

func (c *cluster) drive() *driver { return drive(c.t, c.Client) }

func drive(t testing.TB, through *client.Client) *driver {
	t.Helper()
	return driveIn(t, through, "")
}

func driveIn(t testing.TB, through *client.Client, queue string) *driver {
	t.Helper()
	master, err := through.StartUnmanaged(t.Context(), client.Submission{Name: t.Name(), Queue: queue})
	check(t, err)
	t.Cleanup(master.Close)
	return &driver{Master: master, t: t, completed: map[yarn.ContainerID]client.Completion{}}
}

func (d *driver) listen() {
	d.t.Helper()
	select {
	case update, open := <-d.Updates():
		if !open {
			d.t.Fatalf("the master stopped: %v", d.Err())
		}
		d.granted = append(d.granted, update.Granted...)
		for _, end := range update.Completed {
			d.completed[end.ID] = end
		}
	case <-time.After(patience):
		d.t.Fatal("no news")
	}
}

func (d *driver) next() (c client.Container) {
	d.t.Helper()
	for len(d.granted) == 0 {
		d.listen()
	}
	c, d.granted = d.granted[0], d.granted[1:]
	return c
}

func (d *driver) get() client.Container {
	d.t.Helper()
	d.Request(client.Request{Count: 1, Size: small})
	return d.next()
}

func (d *driver) start(launch client.Launch) client.Container {
	d.t.Helper()
	c := d.get()
	check(d.t, d.Start(d.t.Context(), c, launch))
	return c
}

// expect waits for a container to end with a status, and a text in its diagnostics.
func (d *driver) expect(c client.Container, exitStatus int, text string) client.Completion {
	d.t.Helper()
	for d.completed[c.ID].ID != c.ID {
		d.listen()
	}
	end := d.completed[c.ID]
	if end.ExitStatus != exitStatus || !strings.Contains(end.Diagnostics, text) {
		d.t.Fatalf("%v ended with %d, %q; want %d, %q", c.ID, end.ExitStatus, end.Diagnostics, exitStatus, text)
	}
	return end
}

func (d *driver) succeed(launch client.Launch) client.Container {
	d.t.Helper()
	c := d.start(launch)
	d.expect(c, 0, "")
	return c
}
