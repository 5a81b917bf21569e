package store

import "github.com/howdah-dev/howdah/internal/transfer/checksum"

// MaxPackedBytes is the length up to which a replica needs no file of its own.
const MaxPackedBytes = maxPackedBytes

// A Copy is the whole of another worker's finalized replica.
type Copy struct {
	Block, Stamp uint64
	Scheme       checksum.Scheme
	Data         []byte
}

// StoreCopies durably makes a finalized replica of each copy, with few fsyncs.
// It replaces a replica as [NewReplica.Copy] does. One that fails does not stop the others.
func (s *Store) StoreCopies(copies []Copy) error {
	var held batch
	for _, c := range copies {
		held.add(s, c.Block, func(sl *slot) error {
			d, err := sl.create(NewReplica{Block: c.Block, Stamp: c.Stamp, Scheme: c.Scheme, Copy: true})
			if err != nil {
				return err
			}
			defer d.close()
			if err := d.write(Piece{Data: c.Data}); err != nil {
				return err
			}
			return d.log(Finalized)
		})
	}
	return held.settle()
}
