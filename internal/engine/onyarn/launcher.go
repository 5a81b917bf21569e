// Package onyarn runs a job's executors in YARN containers.
//
// The driver registers as an unmanaged application master, which saves starting
// a container for one, unless it is detached. The containers run the driver's own
// binary. Only standard YARN and HDFS calls are needed. One more gives the job's
// record to a ResourceManager that keeps such things.
package onyarn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/engine/driver"
	"github.com/howdah-dev/howdah/internal/engine/remote"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/terminal"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

const (
	defaultSlots = 2
	leastWorkers = 2 // that a job is spread over
	binaryName   = "job"
	// After explainAfter with no container, the user is told why.
	explainAfter = 2 * time.Second
	closeTimeout = 5 * time.Second
)

// A Launcher is one YARN application. It is submitted when first opened.
type Launcher struct {
	conf   *conf.Conf
	stderr io.Writer
	began  time.Time

	pool       *driver.Pool
	rendezvous *remote.Rendezvous
	client     *client.Client
	master     *client.Master
	detached   *client.Master // set if the application was there before the launcher, and outlasts it
	narrator   *narrator
	program    *program
	size       yarn.Resource

	mu         sync.Mutex
	requests   map[client.RequestID]int // the executor that each is for
	containers map[int]client.Container
	executors  map[yarn.ContainerID]int
	hosts      map[string]bool // that have workers; false once avoided
}

// New returns a launcher that reports on its application to stderr.
func New(c *conf.Conf, files *storage.Store, stderr io.Writer) *Launcher {
	return &Launcher{
		conf: c, program: &program{files: files, conf: c}, stderr: stderr, began: time.Now(),
		requests: map[client.RequestID]int{}, containers: map[int]client.Container{}, executors: map[yarn.ContainerID]int{},
		hosts: map[string]bool{},
	}
}

// Open uploads the binary, if need be, and submits the application.
func (l *Launcher) Open(ctx context.Context, pool *driver.Pool) (_ driver.Capacity, err error) {
	if l.rendezvous, err = remote.Listen(driverHost(l.conf), pool.Connected); err != nil {
		return driver.Capacity{}, err
	}
	if err := l.rendezvous.Lend(l.program.files); err != nil {
		l.rendezvous.Close()
		return driver.Capacity{}, err
	}
	l.pool, l.master, l.client = pool, l.detached, client.New(client.Config{Conf: l.conf})
	var nodes []client.Node
	var group errgroup.Group
	if l.master == nil {
		group.Go(func() (err error) { l.master, err = l.client.StartUnmanaged(ctx, submission(l.conf)); return err })
	}
	group.Go(func() (err error) { nodes, err = l.client.Nodes(ctx); return err })
	group.Go(func() (err error) { _, err = l.program.locate(ctx); return err })
	if err := group.Wait(); err != nil {
		if errors.Is(err, ipc.ErrUnreachable) && !errors.Is(err, hdfs.ErrUnreachable) {
			err = fmt.Errorf(`%w; if the cluster is not running, start it with "howdah up", or run the job with --local`, err)
		}
		return driver.Capacity{}, errors.Join(err, l.end(cmp.Or(context.Cause(ctx), err)))
	}
	fmt.Fprintf(l.stderr, "%s started\n", l.master.ID())
	l.narrator = narrate(l.master, pool.Recorder())
	go l.watch()
	return l.measure(nodes), nil
}

// driverHost is the address of this machine that workers are most likely to reach.
func driverHost(c *conf.Conf) string {
	if host := conf.JobDriverHost.Get(c); host != "" {
		return host
	}
	for _, address := range c.ResourceManagers() {
		if ip, err := auth.RouteTo(address); err == nil {
			return ip.String()
		}
	}
	return "127.0.0.1" // the call to the ResourceManager will say what is wrong
}

func submission(c *conf.Conf) client.Submission {
	name := conf.JobName.Get(c)
	if name == "" {
		name = fmt.Sprintf("%.200s", strings.Join(append([]string{filepath.Base(os.Args[0])}, shownArgs()...), " "))
	}
	return client.Submission{Name: name, Type: "HOWDAH", Queue: conf.JobQueue.Get(c), Tags: conf.JobTags.Get(c)}
}

// measure sizes the containers. Sizes that the user did not set shrink to fit the workers.
func (l *Launcher) measure(nodes []client.Node) driver.Capacity {
	// The workers of a local cluster each offer the same cores, and more slots than
	// there are cores would only push each other's tables out of the cache.
	largest, cores := l.master.Maximum(), int64(math.MaxInt32)
	if !slices.ContainsFunc(nodes, func(n client.Node) bool { return !net.ParseIP(n.ID.Host).IsLoopback() }) {
		cores = int64(runtime.NumCPU())
	}
	slots := int64(conf.JobSlots.Get(l.conf))
	if slots <= 0 {
		slots = max(min(defaultSlots, largest.Cores, cores/leastWorkers), 1)
	}
	slotBytes, chosen := l.conf.SlotMemory()
	memoryMB := max(slots*slotBytes>>20, 1)
	if !chosen && largest.MemoryMB > 0 {
		memoryMB = min(memoryMB, largest.MemoryMB)
	}
	l.size = yarn.Resource{MemoryMB: memoryMB, Cores: slots}

	var fit int64
	for _, node := range nodes {
		l.hosts[node.ID.Host] = true
		fit += min(node.Capacity.MemoryMB/memoryMB, node.Capacity.Cores/slots)
	}
	capacity := driver.Capacity{
		Job:             l.master.ID().String(),
		MinExecutors:    min(len(nodes), leastWorkers),
		MaxExecutors:    int(max(min(fit, max(cores/slots, leastWorkers)), 1)),
		Slots:           int(slots),
		SlotMemoryBytes: memoryMB << 20 / slots,
	}
	if wanted := conf.JobExecutors.Get(l.conf); wanted > 0 {
		capacity.MinExecutors, capacity.MaxExecutors, capacity.Fixed = wanted, wanted, true
	}
	return capacity
}

// Launch asks for a container. The executor is started when it arrives.
func (l *Launcher) Launch(executor int, near driver.Place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	request := client.Request{Count: 1, Size: l.size}
	if near.Host != "" {
		request.Hosts, request.Racks = []string{near.Host}, []string{near.Rack}
	}
	l.requests[l.master.Request(request)] = executor
}

// Stop gives an executor's container back, or withdraws the request for it.
func (l *Launcher) Stop(executor int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if container, ok := l.containers[executor]; ok {
		delete(l.executors, container.ID) // the driver knows better why it ends
		l.master.Release(container.ID)
	}
	for request, waiting := range l.requests {
		if waiting == executor {
			delete(l.requests, request)
			l.master.Cancel(request)
		}
	}
}

// Avoid keeps containers off a host. If half the hosts fail, the fault is more likely the job's.
func (l *Launcher) Avoid(host string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	left := 0
	for other, usable := range l.hosts {
		if usable && other != host {
			left++
		}
	}
	if left == 0 || 2*left < len(l.hosts) {
		return false
	}
	l.hosts[host] = false
	l.master.Avoid(host)
	return true
}

// watch passes YARN's news to the pool until the application ends.
func (l *Launcher) watch() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	explain := time.AfterFunc(explainAfter, func() { l.explainWait(ctx) })
	defer explain.Stop()
	for update := range l.master.Updates() {
		for _, container := range update.Granted {
			explain.Stop()
			l.mu.Lock()
			if executor, wanted := l.requests[container.Request]; wanted {
				delete(l.requests, container.Request)
				l.containers[executor], l.executors[container.ID] = container, executor
				go l.start(ctx, executor, container)
			} else {
				l.master.Release(container.ID)
			}
			l.mu.Unlock()
		}
		for _, ended := range update.Completed {
			l.mu.Lock()
			executor, ok := l.executors[ended.ID]
			if ok && ended.ExitStatus == yarn.ExitOverVirtualMemory {
				l.allowForAddressSpace(l.containers[executor].Size)
			}
			l.mu.Unlock()
			if ok {
				l.program.doubt()
				l.pool.Exited(executor, driver.Exit{
					Why:       strings.TrimSpace(fmt.Sprintf("%s ended with status %d: %s", ended.ID, ended.ExitStatus, ended.Diagnostics)),
					Preempted: ended.ExitStatus == yarn.ExitPreempted || ended.ExitStatus == yarn.ExitAborted,
				})
			}
		}
	}
	l.pool.Failed(l.master.Err())
}

// allowForAddressSpace makes later containers larger than one that Apache killed.
// It limits address space in proportion to memory, and Go reserves over a
// gigabyte that it never uses. It needs l.mu held.
func (l *Launcher) allowForAddressSpace(killed yarn.Resource) {
	const stepMB = 1024
	l.size.MemoryMB = max(l.size.MemoryMB, min(killed.MemoryMB+stepMB, l.master.Maximum().MemoryMB))
}

func (l *Launcher) start(ctx context.Context, executor int, container client.Container) {
	l.pool.Recorder().Place(executor, container.Node.String(), container.ID.String())
	l.pool.Granted(executor, container.Node.Host)
	binary, err := l.program.locate(ctx)
	credentials := l.rendezvous.Credentials()
	if err == nil {
		err = addGrants(ctx, credentials, l.program.files, binary)
	}
	if err == nil {
		err = l.master.Start(ctx, container, launchOf(binary, l.rendezvous.Environment(executor), credentials))
	}
	if err != nil {
		l.Stop(executor)
		l.pool.Exited(executor, driver.Exit{Why: err.Error()})
	}
}

func (l *Launcher) explainWait(ctx context.Context) {
	if report, err := l.client.Application(ctx, l.master.ID()); err == nil {
		reason := cmp.Or(report.Diagnostics, fmt.Sprintf("no worker has room for %s", l.size))
		fmt.Fprintf(l.stderr, "%s is waiting for containers: %s\n", report.ID, reason)
	}
}

// Close records the job's outcome with YARN, which stops the containers.
func (l *Launcher) Close(outcome driver.Outcome) error {
	l.narrator.finish()
	if err := l.end(outcome.Err); err != nil || outcome.Err != nil {
		return err
	}
	tasks, workers := 0, map[yarn.NodeID]bool{}
	l.mu.Lock()
	defer l.mu.Unlock()
	for executor, done := range outcome.TasksDoneByExecutor {
		tasks += done
		workers[l.containers[executor].Node] = true
	}
	fmt.Fprintf(l.stderr, "%s succeeded in %s: %s on %s\n",
		l.master.ID(), time.Since(l.began).Round(time.Millisecond), terminal.Count(tasks, "task"), terminal.Count(len(workers), "worker"))
	return nil
}

func (l *Launcher) end(outcome error) error {
	defer l.rendezvous.Close()
	defer l.client.Close()
	if l.master == l.detached { // there is none, or it is not ours to end
		return nil
	}
	defer l.master.Close()
	if !errors.Is(outcome, context.Canceled) {
		return finish(l.master, outcome)
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return l.client.Kill(ctx, l.master.ID(), "interrupted")
}

func finish(master *client.Master, outcome error) error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if outcome == nil {
		return master.Finish(ctx, client.ResultSucceeded, "")
	}
	// The job's own error is the one to show, and may well be that YARN has ended it.
	_ = master.Finish(ctx, client.ResultFailed, outcome.Error())
	return nil
}
