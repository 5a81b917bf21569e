package webhdfs

import (
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/transfer"
)

// redirect is the first step of a transfer: it says where to take the second.
func (r *request) redirect() error {
	holders, err := r.holders()
	if err != nil {
		return err
	}
	query := maps.Clone(r.Values)
	for _, name := range []string{"op", "noredirect", "excludedatanodes", "data"} {
		query.Del(name)
	}
	if err := r.addPass(query); err != nil {
		return err
	}
	host := r.chooseWorker(holders)
	if host == "" {
		host = r.http.Host
		query.Set("data", "true")
	}
	location := auth.Scheme(r.http) + "://" + host + prefix + escape(r.path) + "?op=" + r.op
	if len(query) > 0 {
		location += "&" + query.Encode()
	}
	if r.noRedirect {
		r.send(object{"Location": location})
		return nil
	}
	r.reply.Header().Set("Location", location)
	writeEmpty(r.reply, http.StatusTemporaryRedirect)
	return nil
}

// escape also hides "+", which some clients and proxies would take for a space.
func escape(name string) string {
	return strings.ReplaceAll((&url.URL{Path: name}).EscapedPath(), "+", "%2B")
}

// holders refuses what Apache refuses in the first step, and returns the
// workers that hold the block where the transfer starts.
func (r *request) holders() ([]*hdfspb.DatanodeInfo, error) {
	status, err := r.stat(r.path)
	switch {
	case r.op == "CREATE" && !ipc.Is(err, hdfspb.InvalidPathException):
		return nil, nil
	case ipc.Is(err, hdfspb.FileNotFoundException):
		return nil, ipc.Errorf(hdfspb.FileNotFoundException, "File %s not found.", r.path)
	case err != nil || status.GetLength() == 0:
		return nil, err
	}
	length := int64(status.GetLength())
	offset := length - 1
	if r.op == "OPEN" {
		if offset = r.offset; offset >= length {
			return nil, ipc.Errorf(ipc.IOException, "Offset=%d out of the range [0, %d); OPEN, path=%s", offset, length, r.path)
		}
	}
	located, err := r.locate(offset, 1)
	if len(located.GetBlocks()) == 0 {
		return nil, err
	}
	return located.Blocks[0].Locs, nil
}

// chooseWorker returns a live worker's HTTP address, that of a holder if it
// can, or "" if this master should move the bytes itself.
func (r *request) chooseWorker(holders []*hdfspb.DatanodeInfo) string {
	proxy, forwarded := conf.WebHDFSProxy.Get(r.server.config.Conf), isForwarded(r.http)
	if proxy == conf.ProxyAlways || proxy == conf.ProxyAuto && forwarded {
		return ""
	}
	excluded := conf.SplitList(r.Get("excludedatanodes"))
	var usable []string
	for _, node := range r.server.config.LiveWorkers() {
		host := node.Id.GetIpAddr()
		if forwarded {
			host = node.Id.GetHostName()
		}
		address := transfer.HostPort(host, node.Id.GetInfoPort())
		if slices.Contains(excluded, host) || slices.Contains(excluded, address) || slices.Contains(excluded, blockAddress(node)) {
			continue
		}
		usable = append(usable, address)
		if len(holders) > 0 && holders[0].Id.GetDatanodeUuid() == node.Id.GetDatanodeUuid() {
			return address
		}
	}
	if len(usable) == 0 {
		return ""
	}
	return usable[rand.IntN(len(usable))]
}

// isForwarded reports whether the caller knows this server by anything but its
// own address. "localhost" counts, for it is also what the far end of a tunnel
// is called, and to proxy for a local caller does no harm.
func isForwarded(r *http.Request) bool {
	return r.Host != r.Context().Value(http.LocalAddrContextKey).(net.Addr).String()
}
