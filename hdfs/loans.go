package hdfs

import (
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
	"github.com/howdah-dev/howdah/internal/transfer"
)

const (
	// A block of less than minLoanBytes comes as quickly over TCP.
	minLoanBytes = 1 << 20
	// A loan takes two descriptors, and a file keeps those of the blocks that it asked for last.
	usualLoans = 8
)

// spareLoans are shared by the files that are read at random over more blocks than that.
var spareLoans = sync.OnceValue(func() *semaphore.Weighted { return semaphore.NewWeighted(transfer.AffordableLoans()) })

// loans holds the replicas that a file has borrowed from workers on this machine.
type loans struct {
	mu         sync.Mutex
	asked      []*borrowing // oldest first
	spare      int          // how many of those are spareLoans
	passedOver uint64       // the last block for which no room was made
}

type borrowing struct {
	block uint64
	loan  *transfer.Loan // nil if the block is to be read over TCP
}

// borrow returns the files of a block of which length bytes are wanted, or nil. A node is asked only if none has been.
func (f *File) borrow(node *hdfspb.DatanodeInfo, block *hdfspb.LocatedBlock, length int64) (*transfer.Loan, error) {
	if blockLength(block) < minLoanBytes || f.ignoreChecksums || f.client.lacksOpen.Load() || !conf.ShortCircuit.Get(f.client.conf) {
		return nil, nil
	}
	b, isNew := f.loans.find(block.B.GetBlockId(), length)
	if b == nil {
		return nil, nil
	}
	var loan *transfer.Loan
	var err error
	if isNew { // meanwhile other readers of the block use TCP
		loan, err = f.client.workers.Borrow(f.ctx, node, block)
	}
	f.loans.mu.Lock()
	defer f.loans.mu.Unlock()
	if isNew {
		if b.loan = loan; f.closed.Load() || !slices.Contains(f.loans.asked, b) {
			b.end()
		}
	}
	return b.loan, err
}

// find returns a block's entry, which it adds if there is none. A short read costs less
// than a loan, so if none is spare it takes another's place only if the last such read was of the same block.
func (l *loans) find(block uint64, length int64) (_ *borrowing, isNew bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.asked, func(b *borrowing) bool { return b.block == block }); i >= 0 {
		return l.asked[i], false
	}
	if len(l.asked) >= usualLoans && length < minLoanBytes && spareLoans().TryAcquire(1) {
		l.spare++
	} else if len(l.asked) >= usualLoans {
		if length < minLoanBytes && l.passedOver != block {
			l.passedOver = block
			return nil, false
		}
		l.asked[0].end()
		l.asked = slices.Delete(l.asked, 0, 1)
	}
	l.asked = append(l.asked, &borrowing{block: block})
	return l.asked[len(l.asked)-1], true
}

func (b *borrowing) end() {
	if b.loan != nil {
		b.loan.Close()
		b.loan = nil
	}
}

// distrust has a block read over TCP, where its worker finds and reports whatever is wrong with it.
func (l *loans) distrust(loan *transfer.Loan) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.asked, func(b *borrowing) bool { return b.loan == loan }); i >= 0 {
		l.asked[i].end()
	}
}

func (l *loans) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, b := range l.asked {
		b.end()
	}
	if l.spare > 0 {
		spareLoans().Release(int64(l.spare))
		l.spare = 0
	}
}
