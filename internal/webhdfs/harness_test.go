package webhdfs_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
)

// A site is a cluster as a WebHDFS client sees it.
type site struct {
	*testing.T
	cluster *clustertest.Cluster
	master  string // http://host:port
	host    string // if set, the Host header: the name of a forwarded port
}

func start(t *testing.T, options clustertest.Options) site {
	cluster := clustertest.Start(t, options)
	return site{T: t, cluster: cluster, master: cluster.Layout.Nodes[0].Web()}
}

func (s site) run(name string, test func(site)) {
	s.Run(name, func(t *testing.T) {
		s.T = t
		test(s)
	})
}

func (s site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

type reply struct {
	*http.Response
	body string
}

// step makes one request, and follows no redirect.
func (s site) step(method, url, body string) reply {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, url, strings.NewReader(body))
	s.check(err)
	request.Host = s.host
	response, err := http.DefaultTransport.RoundTrip(request)
	s.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.check(err)
	return reply{response, string(text)}
}

// first sends a line such as "GET /a?op=OPEN" to the master.
func (s site) first(line string) reply {
	s.Helper()
	method, target, _ := strings.Cut(line, " ")
	return s.step(method, s.master+"/webhdfs/v1"+target, "")
}

// call is first, and then the second step with the body if there is one to take.
func (s site) call(line, body string) reply {
	s.Helper()
	r := s.first(line)
	if r.StatusCode == http.StatusTemporaryRedirect {
		return s.step(r.Request.Method, r.Header.Get("Location"), body)
	}
	return r
}

// script runs lines of the form "METHOD target [< body] => status [text in the reply]...".
func (s site) script(lines string) {
	s.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		request, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		request, body, _ := strings.Cut(request, " < ")
		r := s.call(request, body)
		words := strings.Fields(want)
		ok := words[0] == strconv.Itoa(r.StatusCode)
		for _, word := range words[1:] {
			if whole, exact := strings.CutPrefix(word, "="); exact {
				ok = ok && r.body == whole
			} else {
				ok = ok && strings.Contains(r.body, word)
			}
		}
		if !ok {
			s.Errorf("%s\n gave %d %s\n want %s", request, r.StatusCode, r.body, want)
		}
	}
}

type statuses struct {
	FileStatuses struct{ FileStatus []struct{ PathSuffix string } }
}

func (all statuses) names() (names []string) {
	for _, status := range all.FileStatuses.FileStatus {
		names = append(names, status.PathSuffix)
	}
	return names
}

func (s site) decode(line string, into any) {
	s.Helper()
	r := s.first(line)
	if r.StatusCode != http.StatusOK {
		s.Fatalf("%s gave %d %s", line, r.StatusCode, r.body)
	}
	s.check(json.Unmarshal([]byte(r.body), into))
}
