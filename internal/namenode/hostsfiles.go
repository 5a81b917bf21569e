package namenode

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/namenode/blocks"
	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// hostsFiles is what dfs.hosts and dfs.hosts.exclude say, by each of [blocks.Names].
type hostsFiles struct {
	allowed map[string]bool // all are, if it is empty
	intents map[string]blocks.Intent
}

func (h *hostsFiles) allows(w *pb.Worker) bool {
	return h == nil || len(h.allowed) == 0 || slices.ContainsFunc(blocks.Names(w), func(name string) bool { return h.allowed[name] })
}

func (h *hostsFiles) intent(w *pb.Worker) blocks.Intent {
	for _, name := range blocks.Names(w) {
		if intent, found := h.intents[name]; found {
			return intent
		}
	}
	return blocks.Intent{}
}

// A hostEntry is one of a JSON hosts file, with Hadoop's field names.
type hostEntry struct {
	HostName                  string `json:"hostName"`
	Port                      int    `json:"port"`
	AdminState                string `json:"adminState"`
	MaintenanceExpireTimeInMS *int64 `json:"maintenanceExpireTimeInMS"`
}

func (e hostEntry) intent() (blocks.Intent, error) {
	switch e.AdminState {
	case "", "NORMAL":
		return blocks.Intent{}, nil
	case "DECOMMISSIONED":
		return blocks.Intent{Decommission: true, ByHostsFile: true}, nil
	case "IN_MAINTENANCE":
		intent := blocks.Intent{Maintain: true, ByHostsFile: true}
		if ms := e.MaintenanceExpireTimeInMS; ms != nil && *ms != math.MaxInt64 {
			intent.Until = time.UnixMilli(*ms)
		}
		return intent, nil
	}
	return blocks.Intent{}, fmt.Errorf("%s has the adminState %q; write NORMAL, DECOMMISSIONED or IN_MAINTENANCE", e.HostName, e.AdminState)
}

// names returns the entry's own name and those by its addresses, since a worker need not report a host name.
func (e hostEntry) names(ctx context.Context) []string {
	addresses, _ := net.DefaultResolver.LookupHost(ctx, e.HostName) // a host that has left DNS may still be named
	names := append(addresses, strings.ToLower(e.HostName))
	for i := range names {
		if e.Port != 0 {
			names[i] = net.JoinHostPort(names[i], strconv.Itoa(e.Port))
		}
	}
	return names
}

func readHostsFiles(ctx context.Context, c *conf.Conf) (*hostsFiles, error) {
	combined := strings.HasSuffix(conf.HostsProvider.Get(c), "CombinedHostFileManager")
	included, err := readHostEntries(conf.HostsFile.Get(c), combined)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", conf.HostsFile.Name, err)
	}
	var excluded []hostEntry
	if !combined {
		if excluded, err = readHostEntries(conf.ExcludedHostsFile.Get(c), false); err != nil {
			return nil, fmt.Errorf("%s: %w", conf.ExcludedHostsFile.Name, err)
		}
	}
	h := &hostsFiles{allowed: map[string]bool{}, intents: map[string]blocks.Intent{}}
	for _, e := range included {
		intent, err := e.intent()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", conf.HostsFile.Name, err)
		}
		for _, name := range e.names(ctx) {
			if h.allowed[name] = true; intent.ByHostsFile {
				h.intents[name] = intent
			}
		}
	}
	for _, e := range excluded {
		for _, name := range e.names(ctx) {
			h.intents[name] = blocks.Intent{Decommission: true, ByHostsFile: true}
		}
	}
	return h, nil
}

func readHostEntries(path string, isJSON bool) (entries []hostEntry, err error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if isJSON && len(text) > 0 {
		if err := json.Unmarshal(text, &entries); err != nil {
			return nil, fmt.Errorf("%s is not a JSON list of hosts: %w", path, err)
		}
		return entries, nil
	}
	for _, name := range conf.HostList(string(text)) {
		e := hostEntry{HostName: name}
		if host, port, err := net.SplitHostPort(name); err == nil {
			if e.Port, err = strconv.Atoi(port); err != nil {
				return nil, fmt.Errorf("%s: %q has no valid port", path, name)
			}
			e.HostName = host
		}
		entries = append(entries, e)
	}
	return entries, nil
}
