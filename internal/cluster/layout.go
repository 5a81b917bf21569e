package cluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/durable"
)

const (
	layoutFile    = "cluster.json"
	layoutVersion = 2 // with one master it is still written as 1

	// DefaultWorkers and DefaultRacks shape a new cluster.
	DefaultWorkers = 3
	DefaultRacks   = 2
	maxWorkers     = 200 // each takes an address 127.0.0.n
)

// ErrNoCluster means that a home folder holds no cluster.
var ErrNoCluster = errors.New("there is no cluster")

// Layout is what a local cluster remembers from one start to the next.
type Layout struct {
	Version  int               `json:"version"`
	Racks    int               `json:"racks"`
	Settings map[string]string `json:"settings"`
	Nodes    []*Node           `json:"nodes"` // the masters, then the workers
	home     string
}

// Node is one member of a [Layout].
type Node struct {
	Name      string            `json:"name"`
	Role      Role              `json:"role"`
	Rack      string            `json:"rack,omitempty"`
	Host      string            `json:"host"`
	Addresses map[string]string `json:"addresses"` // by port name; empty before its first start
}

// Web is the address of the node's HTTP server.
func (n *Node) Web() string { return "http://" + n.Addresses[webPort] }

// Shape is what is asked of a local cluster. A zero field keeps what the
// cluster had, or gives a new one the default.
type Shape struct {
	Masters, Workers, Racks int
	Settings                map[string]string // an empty value forgets a setting
}

// Load reads the layout of the cluster in home.
func Load(home string) (*Layout, error) {
	path := filepath.Join(home, layoutFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf(`%w in %s; start one with "howdah up", or set HOWDAH_HOME`, ErrNoCluster, home)
	} else if err != nil {
		return nil, err
	}
	l := &Layout{home: home, Settings: map[string]string{}}
	err = json.Unmarshal(data, l)
	if l.Version > layoutVersion {
		return nil, fmt.Errorf("%s has version %d and this Howdah reads up to %d; use a newer Howdah", path, l.Version, layoutVersion)
	}
	if err = cmp.Or(err, l.check()); err != nil {
		return nil, fmt.Errorf(`%s is damaged: %w; restore it, or remove it and give "howdah up" the flags that it had`, path, err)
	}
	return l, nil
}

func (l *Layout) check() error {
	if l.Racks < 1 || len(l.Nodes) < 2 || l.Settings == nil {
		return errors.New("it lacks racks, settings or nodes")
	}
	if slices.Contains(l.Nodes, nil) || len(l.Masters()) == 0 || len(l.Workers()) == 0 {
		return errors.New("it lacks a master or a worker")
	}
	for i, node := range l.Nodes {
		want := newMaster(i + 1)
		if masters := len(l.Masters()); i >= masters {
			want = l.newWorker(i + 1 - masters)
		}
		if node.Name != want.Name || node.Role != want.Role || node.Addresses == nil {
			return fmt.Errorf("it lacks %s", want.Name)
		}
	}
	return nil
}

// NewLayout lays out a cluster that does not exist yet. The home is absolute.
func NewLayout(home string, shape Shape) (*Layout, error) {
	l := &Layout{Racks: cmp.Or(shape.Racks, DefaultRacks), Settings: map[string]string{}, home: home}
	shape.Masters, shape.Workers = cmp.Or(shape.Masters, 1), cmp.Or(shape.Workers, DefaultWorkers)
	return l, l.reshape(shape)
}

// reshape adds nodes and changes settings. It refuses what would strand or
// misplace stored replicas.
func (l *Layout) reshape(shape Shape) error {
	workers := len(l.Workers())
	switch {
	case !slices.Contains([]int{0, 1, 3, 5}, shape.Masters):
		return fmt.Errorf("--masters %d: a cluster has 1, 3 or 5, since it needs a majority of them", shape.Masters)
	case shape.Workers > maxWorkers:
		return fmt.Errorf("--workers %d: one machine runs at most %d", shape.Workers, maxWorkers)
	case shape.Workers != 0 && shape.Workers < workers:
		return fmt.Errorf("--workers %d: the cluster in %s has data on %d workers; leave the flag out, or set HOWDAH_HOME to another folder", shape.Workers, l.home, workers)
	case shape.Racks != 0 && shape.Racks != l.Racks:
		return fmt.Errorf("--racks %d: the cluster in %s placed its data on %d racks; leave the flag out, or set HOWDAH_HOME to another folder", shape.Racks, l.home, l.Racks)
	}
	if err := l.setMasters(cmp.Or(shape.Masters, len(l.Masters()))); err != nil {
		return err
	}
	for number := workers + 1; number <= shape.Workers; number++ {
		l.Nodes = append(l.Nodes, l.newWorker(number))
	}
	for _, port := range Worker.ports() {
		if shape.Settings[port.setting.Name] != "" {
			return fmt.Errorf("%s: the workers of a local cluster choose their own addresses; leave it out", port.setting.Name)
		}
	}
	maps.Copy(l.Settings, shape.Settings)
	maps.DeleteFunc(l.Settings, func(_, value string) bool { return value == "" })
	c, err := conf.New(l.Settings)
	if err != nil {
		return err
	}
	return cmp.Or(c.CheckSafe(), c.CheckPublic())
}

// setMasters adds masters, or forgets the last ones once their metadata is gone.
func (l *Layout) setMasters(count int) error {
	masters := l.Masters()
	for _, master := range masters[min(count, len(masters)):] {
		if _, err := os.Stat(StateDir(l.Dir(master))); err == nil {
			return fmt.Errorf(`--masters %d: %s is one of the cluster's; first run "howdah haadmin -removeMaster %[2]s" and move %s away`, count, master.Name, l.Dir(master))
		}
	}
	for len(masters) < count {
		masters = append(masters, newMaster(len(masters)+1))
	}
	l.Nodes, l.Version = slices.Concat(masters[:count], l.Workers()), min(count, layoutVersion)
	return nil
}

func newMaster(number int) *Node {
	return &Node{Name: fmt.Sprintf("master-%d", number), Role: Master, Host: "127.0.0.1", Addresses: map[string]string{}}
}

func (l *Layout) newWorker(number int) *Node {
	return &Node{
		Name:      fmt.Sprintf("worker-%d", number),
		Role:      Worker,
		Rack:      fmt.Sprintf("/rack-%d", (number-1)%l.Racks+1),
		Host:      workerHost(number),
		Addresses: map[string]string{},
	}
}

// Masters are the nodes that are masters.
func (l *Layout) Masters() []*Node { return l.withRole(Master) }

// Workers are the nodes that are workers.
func (l *Layout) Workers() []*Node { return l.withRole(Worker) }

func (l *Layout) withRole(role Role) []*Node {
	return slices.DeleteFunc(slices.Clone(l.Nodes), func(node *Node) bool { return node.Role != role })
}

// FS is the address of the cluster's file system. With several masters it is a
// nameservice, which needs the site files.
func (l *Layout) FS() string {
	if len(l.Masters()) > 1 {
		return "hdfs://" + nameservice
	}
	return "hdfs://" + l.Nodes[0].Addresses[hdfsPort]
}

// Dir is a node's folder.
func (l *Layout) Dir(node *Node) string { return filepath.Join(l.home, node.Name) }

func (l *Layout) logPath(node *Node) string { return filepath.Join(l.home, "logs", node.Name+".log") }

// NodeSettings are those in which a node differs from the site files: workers
// that share a machine each take a folder of their own on every disk.
func (l *Layout) NodeSettings(node *Node) map[string]string {
	settings := map[string]string{}
	if livesOnObjects(l.Settings) {
		settings[conf.DefaultFS.Name] = "hdfs://" + nameservice // by which nodes find each other
	}
	if node.Role == Master {
		settings[conf.MasterName.Name] = node.Name
		return settings
	}
	disks := l.Settings[conf.DataDirs.Name]
	if disks == "" {
		return settings
	}
	var own []string
	for _, disk := range conf.SplitList(disks) {
		own = append(own, disk+"/"+node.Name)
	}
	settings[conf.DataDirs.Name] = strings.Join(own, ",")
	return settings
}

// Listen opens a node's ports and records them. Each is where a setting puts
// it, else where it was, else at its default. No client is configured with a
// worker's port, so that gives way to a free one; a master's does with freePorts.
func (l *Layout) Listen(node *Node, freePorts bool) (Listeners, error) {
	listeners, ranBefore := Listeners{}, len(node.Addresses) > 0
	for _, port := range node.Role.ports() {
		set := l.Settings[port.setting.Name]
		free := net.JoinHostPort(node.Host, "0")
		fallback := port.setting.Get(nil)
		later := node.Role == Master && node != l.Nodes[0] // settings and defaults are for the first
		if later {
			set = ""
		}
		mayMove := set == "" && (freePorts || node.Role == Worker || later && node.Addresses[port.name] == "")
		if mayMove {
			fallback = free
		}
		// A port that a newer release has added must not stop a cluster that ran without it.
		mayMove = mayMove || set == "" && ranBefore && node.Addresses[port.name] == ""
		listener, err := auth.Listen(cmp.Or(set, node.Addresses[port.name], fallback))
		if errors.Is(err, syscall.EADDRINUSE) && mayMove {
			listener, err = auth.Listen(free)
		}
		if err != nil {
			listeners.Close()
			return nil, fmt.Errorf("%s cannot start: %s: %w", node.Name, port.setting.Name, err)
		}
		listeners[port.name] = listener
		node.Addresses[port.name] = listener.Addr().String()
	}
	return listeners, nil
}

// Save writes the layout, and the site files that follow from it.
func (l *Layout) Save() error {
	data, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	if err := durable.Replace(filepath.Join(l.home, layoutFile), append(data, '\n'), 0o600); err != nil {
		return err
	}
	return l.writeSiteFiles()
}
