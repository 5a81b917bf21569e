package webhdfs

import (
	"sync"
	"time"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/proto/tokenpb"
)

// keptSessions is how many users' connections are kept between requests.
const keptSessions = 256

// A session is one user's connections, which all that user's requests share.
type session struct {
	user     string
	client   *hdfs.Client
	nameNode hdfspb.ClientNamenodeProtocolClient

	masters   *conf.Conf // as they were when it was opened
	passMu    sync.Mutex
	pass      string // the token for redirects
	passStale time.Time

	rpc, tokens *ipc.Client
	requests    int // under way; guarded by sessions.mu
}

func (s *Server) openSession(user string) (*session, error) {
	c := s.config.Masters()
	addresses, err := c.NameNodes("")
	if err != nil {
		return nil, err
	}
	client, err := s.newClient(user, 0)
	if err != nil {
		return nil, err
	}
	link := ipc.ClientConfig{Addresses: addresses, Follow: true, Protocol: hdfspb.ClientProtocol, User: user, Patience: conf.NameNodePatience.Get(c)}
	rpc := ipc.NewClient(link)
	link.Protocol = tokenpb.Protocol
	return &session{user: user, client: client, nameNode: hdfspb.ClientNamenodeProtocolClient{Invoker: rpc}, rpc: rpc, tokens: ipc.NewClient(link), masters: c}, nil
}

func (s *session) close() {
	s.client.Close()
	s.rpc.Close()
	s.tokens.Close()
}

type sessions struct {
	open    func(user string) (*session, error) // does not wait for the network
	masters func() *conf.Conf

	mu     sync.Mutex
	byUser map[string]*session
	closed bool
}

func (all *sessions) acquire(user string) (s *session, err error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed {
		return nil, ipc.Errorf(ipc.RetriableException, "this server is stopping")
	}
	if s = all.byUser[user]; s == nil || s.masters != all.masters() {
		if s != nil && s.requests == 0 {
			s.close()
		}
		delete(all.byUser, user)
		if s, err = all.open(user); err != nil {
			return nil, err
		}
		all.byUser[user] = s
	}
	s.requests++
	return s, nil
}

func (all *sessions) release(s *session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.requests--; s.requests == 0 && all.byUser[s.user] != s {
		s.close() // it has been replaced
	}
	for user, other := range all.byUser {
		if len(all.byUser) <= keptSessions {
			break
		}
		if other.requests == 0 {
			other.close()
			delete(all.byUser, user)
		}
	}
}

func (all *sessions) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.closed = true
	for _, s := range all.byUser {
		s.close()
	}
	clear(all.byUser)
}
