//go:build compat

package compat

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/transfer"
	"github.com/howdah-dev/howdah/internal/transfer/checksum"
)

// listeners asks the kernel for every port on which a host waits for callers.
func (g guarded) listeners(host *harness.Host) (ports []uint16) {
	for line := range strings.Lines(output(g.T, host.Command(exec.CommandContext(g.Context(), "ss", "--no-header", "--listening", "--numeric", "--tcp", "--udp")))) {
		fields := strings.Fields(line)
		port, err := strconv.ParseUint(fields[4][strings.LastIndexByte(fields[4], ':')+1:], 10, 16)
		if err != nil || fields[0] != "tcp" {
			g.Errorf("%s has a listener that this test cannot try: %s", host.Name, line)
		}
		ports = append(ports, uint16(port))
	}
	return ports
}

// expectClosedToStrangers tries every listener of the cluster from a host that
// has no credentials. One that does not refuse in a known way fails the test.
func (g guarded) expectClosedToStrangers(owner visitor, file string) {
	g.await("the last job's containers to end", func() *exec.Cmd {
		return g.Client.Command(exec.CommandContext(g.Context(), "sh", "-c", `test -z "$(find "$1" "$2" -path '*/appcache/*' -name 'container_*')" && echo none`, "sh", g.Workers[0].Dir, g.Workers[1].Dir))
	})
	s := stranger{guarded: g, file: file}
	s.learn(owner)
	kinds := map[string]int{}
	for _, node := range g.Nodes() {
		for _, port := range g.listeners(node.Host) {
			where := fmt.Sprint(node.IP, ":", port)
			address := g.tunnel(g.Host("stranger"), where)
			switch {
			case s.tryMetastore(where, address):
				kinds["metastore"]++
			case s.tryHTTP(where, address):
				kinds["http"]++
			case s.tryBlocks(where, address):
				kinds["blocks"]++
			default:
				s.tryRPC(where, address)
				kinds["rpc"]++
			}
		}
	}
	g.Logf("refused by %v ports", kinds)
	if kinds["http"] < 7 || kinds["rpc"] < 9 || kinds["metastore"] == 0 || kinds["blocks"] != len(g.Workers) {
		g.Errorf("some listeners were missed: %v", kinds)
	}
}

// A stranger knows all that crosses the network in clear, but no password.
type stranger struct {
	guarded
	file  string
	token token.Token
	block *hdfspb.LocatedBlock
}

func (s *stranger) learn(owner visitor) {
	var err error
	s.token, err = token.ParseURLString(strings.TrimSpace(owner.run("howdah token print")))
	check(s.T, err)
	settings, err := conf.LoadDir(s.ConfDir, nil)
	check(s.T, err)
	masters, err := settings.NameNodes("")
	check(s.T, err)
	rpc := ipc.NewClient(ipc.ClientConfig{Addresses: []string{s.tunnel(s.Client, masters[0])}, Protocol: hdfspb.ClientProtocol, Token: func(string) *token.Token { return &s.token }})
	defer rpc.Close()
	located, err := hdfspb.ClientNamenodeProtocolClient{Invoker: rpc}.GetBlockLocations(s.Context(), &hdfspb.GetBlockLocationsRequest{Src: &s.file, Offset: new(uint64(0)), Length: new(uint64(1))})
	check(s.T, err)
	s.block = located.Locations.Blocks[0]
	s.token.Password, s.block.BlockToken.Password = []byte("guess"), []byte("guess")
}

// tryHTTP reports whether the port speaks HTTP.
func (s *stranger) tryHTTP(where, address string) bool {
	// A block port takes a request for the start of a login, and waits a minute for the rest.
	client := &http.Transport{DisableKeepAlives: true, ResponseHeaderTimeout: 5 * time.Second, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	pages := []string{
		"GET /", "OPTIONS /", "GET /metrics", "GET /debug/pprof/", "GET /fsck?ugi=root", "GET /health/../metrics",
		"GET /webhdfs/v1" + s.file + "?op=OPEN", "PUT /webhdfs/v1/new?op=CREATE", "DELETE /webhdfs/v1" + s.file + "?op=DELETE", "GET /webhdfs/v1/?op=GETDELEGATIONTOKEN",
		"GET /ws/v1/cluster/apps", "POST /ws/v1/cluster/apps/new-application", "POST /ws/v1/cluster/apps", "GET /proxy/application_1_0001/",
		"GET /ws/v1/node/apps/application_1_0001/logs", "GET /mapOutput?job=job_1_0001&reduce=0&map=attempt_1_0001_m_000000_0",
	}
	const shufflePort = ":13562" // it has one page, for which a job's secret is the proof
	const proxyPort = ":9099"    // it refuses even a good token in a URL, where an application's page could read it
	for i, page := range pages {
		for _, scheme := range []string{"http://", "https://"} {
			for _, claim := range []string{"user.name=root", "doas=root", "delegation=" + s.token.URLString()} {
				method, target, _ := strings.Cut(page, " ")
				request, err := http.NewRequestWithContext(s.Context(), method, scheme+address+target, nil)
				check(s.T, err)
				request.URL.RawQuery += "&" + claim
				request.Host, request.Header = where, http.Header{"Name": {"mapreduce"}, "Version": {"1.0.0"}, "Urlhash": {"AAAA"}}
				response, err := client.RoundTrip(request)
				if err != nil && i == 0 {
					return false
				}
				check(s.T, err)
				response.Body.Close()
				elsewhere := strings.HasSuffix(where, shufflePort) && !strings.HasPrefix(target, "/mapOutput") && response.StatusCode >= 300
				inURL := strings.HasSuffix(where, proxyPort) && strings.HasPrefix(claim, "delegation") && response.StatusCode == http.StatusBadRequest
				if code := response.StatusCode; code != http.StatusUnauthorized && code != http.StatusForbidden && !elsewhere && !inURL {
					s.Errorf("%s answered %s?%s with %s", where, page, claim, response.Status)
				}
			}
		}
	}
	return true
}

// tryRPC expects each login to be refused, which rules out every call. One that
// was let in would be told that the protocol is unknown.
func (s *stranger) tryRPC(where, address string) {
	for i, held := range []*token.Token{nil, &s.token, new(token.FromProto(s.block.BlockToken)), {}} {
		rpc := ipc.NewClient(ipc.ClientConfig{Addresses: []string{address}, Protocol: "any", User: "root", Timeout: 20 * time.Second, Token: func(string) *token.Token { return held }})
		err := rpc.Invoke(s.Context(), "any", &hdfspb.MsyncRequest{}, &hdfspb.MsyncResponse{})
		rpc.Close()
		if !ipc.Is(err, ipc.AccessControlException) && !ipc.Is(err, ipc.InvalidTokenException) {
			s.Errorf("%s let login %d in: %v", where, i, err)
		}
	}
}

// tryBlocks reports whether the port speaks the block stream.
func (s *stranger) tryBlocks(where, address string) bool {
	ctx, workers := s.Context(), &transfer.Client{Name: "stranger", Timeout: 20 * time.Second}
	defer workers.Close()
	at := netip.MustParseAddrPort(address)
	for _, grant := range []token.Token{{}, token.FromProto(s.block.BlockToken)} {
		block := proto.CloneOf(s.block)
		block.BlockToken, block.Locs, block.StorageIDs = grant.Proto(), block.Locs[:1], nil
		node := block.Locs[0]
		node.Id.IpAddr, node.Id.XferPort = new(at.Addr().String()), new(uint32(at.Port()))
		_, readErr := workers.Read(ctx, node, block, 0, 1)
		if _, answered := errors.AsType[*transfer.StatusError](readErr); !answered && readErr != nil {
			return false
		}
		_, sumErr := workers.Checksum(ctx, node, block, hdfspb.BlockChecksumType_MD5CRC)
		copier := workers.NewCopier(checksum.Default, true)
		defer copier.Close()
		for op, err := range map[string]error{
			"read": readErr, "checksum": sumErr, "transfer": workers.Transfer(ctx, node, block, 0),
			"write": workers.WriteWhole(ctx, block, checksum.Default, []byte("x")), "replace": copier.Connect(ctx, block, 0),
		} {
			refusal, _ := errors.AsType[*transfer.StatusError](err)
			if refusal == nil || refusal.Status != hdfspb.Status_ERROR_ACCESS_TOKEN && !strings.Contains(refusal.Message, "needs a login") {
				s.Errorf("%s does not refuse a block's %s: %v", where, op, err)
			}
		}
	}
	return true
}
