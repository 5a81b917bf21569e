// Package metastore keeps the catalog of tables in the masters' log, and serves
// it in Hive's metastore protocol.
//
// A change is whole or not made, and is on a majority's disks before its call
// returns. What it does to folders is logged with it, and is done with the caller's
// rights on this cluster's HDFS; no other file system is touched. Files are deleted
// only from the folder of a managed table.
//
// Any master answers: one that does not lead passes the call on.
package metastore

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/ha"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/wait"
)

const (
	maxConnections = 4096
	maxCallBytes   = 32 << 20
	// Only maxLargeCalls at a time may be past smallCallBytes. The others wait unread.
	smallCallBytes = 64 << 10
	maxLargeCalls  = 4
	// arrivalTimeout is for a login, and for a call from its first byte to its last.
	arrivalTimeout = 30 * time.Second
)

// Config is what a Server runs on.
type Config struct {
	Conf     *conf.Conf
	Masters  func() *conf.Conf // the settings of a client of this cluster
	Group    *consensus.Group  // opened with [Machine] under [MachineID]
	Gate     *auth.Gate
	Tokens   []proto.Method // Hadoop's calls to get, renew and cancel one
	Listener net.Listener
	Log      *slog.Logger
}

// A Server is the catalog's service on one master.
type Server struct {
	*ha.Service[*leader]
	config  Config
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	large   chan struct{}
}

// Start serves the listener until the server is closed.
func Start(config Config) (_ *Server, err error) {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	s := &Server{config: config, large: make(chan struct{}, maxLargeCalls)}
	if s.Service, err = ha.Run(config.Group, func(term *consensus.Term) (*leader, error) { return &leader{Server: s, term: term}, nil }); err != nil {
		return nil, err
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.running.Go(s.accept)
	return s, nil
}

// Close ends every connection.
func (s *Server) Close() error {
	s.stop()
	s.config.Listener.Close()
	err := s.Service.Close()
	s.running.Wait()
	return err
}

func (s *Server) accept() {
	open := make(chan struct{}, maxConnections)
	for {
		conn, err := s.config.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, which passes
			s.config.Log.Warn("cannot accept a connection", "error", err)
			_ = wait.Sleep(s.ctx, 100*time.Millisecond)
			continue
		}
		select {
		case open <- struct{}{}:
			s.running.Go(func() {
				defer func() { <-open }()
				s.serve(conn)
			})
		default:
			s.config.Log.Warn("connection to the metastore refused: too many are open", "limit", maxConnections)
			conn.Close()
		}
	}
}
