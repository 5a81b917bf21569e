package consensus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	pb "github.com/howdah-dev/howdah/internal/proto/consensuspb"
)

const (
	// maxCopies are read from one master at once.
	maxCopies = MaxMembers
	// copyPatience is how long a copy's reader may pause. An open copy keeps old rows on the disk.
	copyPatience = 2 * time.Minute
)

// copies are those of the store that others are reading.
type copies struct {
	mu   sync.Mutex
	open map[uint64]*openCopy
}

type openCopy struct {
	rows *io.PipeReader
	idle *time.Timer
}

func (s peerService) OpenCopy(ctx context.Context, request *pb.OpenCopyRequest) (*pb.Copy, error) {
	now := s.shown.Load()
	if now.group == nil || request.Latest && (now.term == nil || now.term.confirm(ctx) != nil) {
		return nil, ErrUnavailable
	}
	s.copies.mu.Lock()
	defer s.copies.mu.Unlock()
	if len(s.copies.open) >= maxCopies {
		return nil, fmt.Errorf("%d copies of the metadata are being read already; try again when one has ended", maxCopies)
	}
	if s.copies.open == nil {
		s.copies.open = map[uint64]*openCopy{}
	}
	id := rand.Uint64()
	rows, out := io.Pipe()
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(s.ctx, cancel)
	s.copies.open[id] = &openCopy{rows, time.AfterFunc(copyPatience, cancel)}
	context.AfterFunc(ctx, func() {
		forget()
		rows.Close()
		s.copies.mu.Lock()
		defer s.copies.mu.Unlock()
		delete(s.copies.open, id)
	})
	go func() { out.CloseWithError(s.noteDamage(s.member.Export(out))) }() // closing the store waits for it
	return &pb.Copy{Id: id}, nil
}

func (s peerService) ReadCopy(_ context.Context, request *pb.Copy) (*pb.CopyPart, error) {
	s.copies.mu.Lock()
	c := s.copies.open[request.Id]
	s.copies.mu.Unlock()
	if c == nil {
		return nil, errors.New("the copy of the metadata was interrupted; start it again")
	}
	c.idle.Reset(copyPatience)
	data := make([]byte, copyRecordBytes/4)
	n, err := io.ReadFull(c.rows, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return &pb.CopyPart{Data: data[:n]}, err
}

// Fetch reads a copy of a master's store, which is a backup. With latest it comes
// from the leader, and holds every change that was acknowledged before the call.
func Fetch(ctx context.Context, peer pb.PeerClient, latest bool) (io.Reader, error) {
	opened, err := peer.OpenCopy(ctx, &pb.OpenCopyRequest{Latest: latest})
	return &fetcher{next: func() (*pb.CopyPart, error) { return peer.ReadCopy(ctx, opened) }}, err
}

type fetcher struct {
	next func() (*pb.CopyPart, error)
	rest []byte
}

func (f *fetcher) Read(p []byte) (int, error) {
	if len(f.rest) == 0 {
		part, err := f.next()
		if err != nil {
			return 0, err
		}
		if f.rest = part.Data; len(f.rest) == 0 {
			return 0, io.EOF
		}
	}
	n := copy(p, f.rest)
	f.rest = f.rest[n:]
	return n, nil
}
