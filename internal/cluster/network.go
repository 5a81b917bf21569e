package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/durable"
	"github.com/howdah-dev/howdah/internal/trust"
)

const (
	secretVariable = "HOWDAH_JOIN_SECRET"
	maxSecretBytes = 1 << 10

	// DefaultRack is that of a worker that is given none.
	DefaultRack    = "/default-rack"
	scriptPatience = 10 * time.Second
	statusCalls    = 64 // at a time

	networkNotice = `<!-- Howdah ` + rewrites + `. Change a setting with "howdah conf set key=value", on a master. -->` + "\n"
)

// ReadSecret reads a join secret from a file, from stdin if that is "-", or else from the environment.
func ReadSecret(path string) (trust.Secret, error) {
	source := io.Reader(os.Stdin)
	switch text := os.Getenv(secretVariable); {
	case path == "" && text == "":
		return trust.Secret{}, fmt.Errorf(`this needs a join secret, by --secret-file or in %s; make one on a master with "howdah cluster invite"`, secretVariable)
	case path == "":
		source = strings.NewReader(text)
	case strings.HasPrefix(path, "howdah1."):
		return trust.Secret{}, errors.New(`--secret-file takes a file's name, or "-" for stdin; every user of this host could see that secret, so end it with "howdah cluster revoke"`)
	case path != "-":
		file, err := os.Open(path)
		if err != nil {
			return trust.Secret{}, err
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(source, maxSecretBytes))
	if err != nil {
		return trust.Secret{}, err
	}
	return trust.ParseSecret(string(text))
}

// CheckShared refuses a setting that cannot be the same on every node.
func CheckShared(key string) error {
	if key == conf.MasterName.Name || slices.Contains(slices.Concat(Master.PortSettings(), Worker.PortSettings()), key) {
		return fmt.Errorf("%s is each node's own; give it to the node with -D", key)
	}
	return nil
}

func nodesOf(members []trust.Member) (nodes []*Node) {
	for _, m := range members {
		nodes = append(nodes, &Node{Name: m.Name, Role: Role(m.Role), Rack: m.Rack, Host: m.Host, Addresses: m.Addresses})
	}
	return nodes
}

func viewSettings(view trust.View) map[string]string {
	settings := clientSettings(nodesOf(view.Masters))
	maps.Copy(settings, view.Settings)
	addHiveSettings(settings, true)
	addJavaProtection(settings)
	return keepingLogs(settings)
}

// WriteClientSettings fills [ConfDir] with what a client needs to find a cluster on a network.
func WriteClientSettings(home string, view trust.View) error {
	if err := writeSiteFiles(home, viewSettings(view), networkNotice); err != nil {
		return err
	}
	if err := durable.ReplaceDerived(filepath.Join(ConfDir(home), trustStoreFile), trustStore(view.Roots), 0o644); err != nil {
		return err
	}
	return durable.ReplaceDerived(filepath.Join(ConfDir(home), auth.AuthorityFile), view.RootsPEM(), 0o644)
}

// startRegistry has the master keep the list of members whenever it leads.
func (s *Server) startRegistry() {
	if s.Identity != nil {
		s.background(func(ctx context.Context) {
			s.group.Lead(ctx, func(term *consensus.Term) { s.Identity.Lead(term, seats{term, s.group}, s.rackOf) })
		})
	}
}

// seats is the log as a [trust.Registry] sees it.
type seats struct {
	*consensus.Term
	group *consensus.Group
}

func (s seats) Seats() (names []string) {
	for _, member := range s.group.Members() {
		names = append(names, member.Name)
	}
	return names
}

func (s seats) Unseat(ctx context.Context, master string) error {
	err := s.group.Remove(ctx, master)
	if err == nil || errors.Is(err, consensus.ErrUnavailable) || errors.Is(err, consensus.ErrBusy) || ctx.Err() != nil {
		return err
	}
	return trust.Final(err)
}

// rackOf runs Hadoop's topology script. If that fails the worker must wait,
// since a wrong rack would put all of a block's replicas on one without a word.
func (s *Server) rackOf(ctx context.Context, ip string) (string, error) {
	script := conf.TopologyScript.Get(s.Conf)
	if script == "" {
		return DefaultRack, nil
	}
	ctx, cancel := context.WithTimeout(ctx, scriptPatience)
	defer cancel()
	command := exec.CommandContext(ctx, script, ip)
	command.WaitDelay = time.Second
	output, err := command.Output()
	racks := strings.Fields(string(output))
	if err == nil && len(racks) != 1 {
		err = fmt.Errorf("it printed %d racks for one address", len(racks))
	}
	if err != nil {
		return "", fmt.Errorf("%s %s failed on %s: %w; mend it, or give the worker --rack", script, ip, s.Name, err)
	}
	return RackPath(racks[0]), nil
}

// RackPath gives a rack's name its leading slash.
func RackPath(name string) string { return "/" + strings.TrimPrefix(name, "/") }

// NetworkStatus asks the leader who the nodes are, and each of them how it is.
// With no leader it shows the masters, and says why in the status.
func NetworkStatus(ctx context.Context, id *trust.Identity) (Status, error) {
	listing, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	members, _, err := id.Members(listing)
	status := Status{Cluster: id.Credential().View.Cluster}
	if trust.IsFinal(err) {
		return status, err
	} else if err != nil {
		members, status.Trouble = id.Credential().View.Masters, err.Error()
	}
	status.Nodes = make([]NodeStatus, len(members))
	var asking errgroup.Group
	asking.SetLimit(statusCalls)
	for i, m := range members {
		asking.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, statusPatience)
			defer cancel()
			health, err := id.Ask(ctx, m)
			if err == nil && health.Skew.Abs() > trust.MaxSkew {
				err = fmt.Errorf("its clock is %v off the leader's; set both by NTP", health.Skew.Round(time.Second))
			}
			status.Nodes[i] = NodeStatus{
				Name: m.Name, Role: Role(m.Role), Host: m.Host, Rack: m.Rack,
				PID: health.PID, Dir: health.Dir, Live: health.Ready, Leader: health.Leader, Expires: health.Expires,
			}
			if err != nil {
				status.Nodes[i].Trouble = err.Error()
			}
			return nil
		})
	}
	err = asking.Wait()
	status.pointAtLeader(nodesOf(members))
	return status, cmp.Or(err, ctx.Err())
}
