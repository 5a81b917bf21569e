package fsck

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

const lostAndFound = "/lost+found"

// dispose does to a damaged file what -move and -delete ask. One that should
// have been salvaged and was not is never deleted.
func (c *check) dispose(name string, file *hdfspb.HdfsFileStatus) {
	var err error
	if c.move {
		err = c.salvage(name, file)
	}
	if errors.Is(err, errSalvagedBefore) && !c.delete {
		return
	}
	if err == nil && c.delete {
		err = c.deleteIfSame(name, file)
	}
	if err != nil {
		c.setback = cmp.Or(c.setback, fmt.Errorf("%s is left as it was: %w", name, err))
	}
}

var errSalvagedBefore = errors.New("its folder in " + lostAndFound + " exists already; move that away, or use -delete alone")

// deleteIfSame spares a file that has been put in the damaged one's place since it was listed.
func (c *check) deleteIfSame(name string, file *hdfspb.HdfsFileStatus) error {
	now, err := c.stat(name)
	if err != nil || now.GetFileId() != file.GetFileId() {
		return err
	}
	return c.client.Remove(c.ctx, name)
}

// salvage copies each run of bytes that can still be read to a file of its
// own, named 0, 1 and so on, in the file's folder in lost+found.
func (c *check) salvage(name string, file *hdfspb.HdfsFileStatus) (err error) {
	folder := path.Join(lostAndFound, name)
	if existing, err := c.stat(folder); err != nil || existing != nil {
		return cmp.Or(err, errSalvagedBefore)
	}
	source, err := c.client.Open(c.ctx, name)
	if err != nil {
		return err
	}
	defer source.Close()
	// The folders above the file may have been all that kept it private.
	if err := c.client.MkdirAll(c.ctx, folder, 0o700); err != nil {
		return err
	}
	pieces := pieces{check: c, folder: folder, mode: source.Info().Mode()}
	defer func() {
		if err != nil {
			pieces.abort()
		}
	}()
	for _, block := range file.Locations.Blocks {
		err = hdfs.ErrBlockMissing
		if len(block.Locs) > 0 {
			err = copyBlock(&pieces, source, block)
		}
		// A block that was thought readable may only be out of reach for now.
		if errors.Is(err, hdfs.ErrBlockMissing) && isLost(block) {
			err = pieces.cut()
		}
		if err != nil {
			return err
		}
	}
	return pieces.cut()
}

func copyBlock(to io.Writer, source *hdfs.File, block *hdfspb.LocatedBlock) error {
	if _, err := source.Seek(int64(block.GetOffset()), io.SeekStart); err != nil {
		return err
	}
	_, err := io.CopyN(to, source, int64(block.B.GetNumBytes()))
	return err
}

// pieces writes numbered files, making each when it has a first byte.
type pieces struct {
	*check
	folder  string
	mode    fs.FileMode
	made    int
	current *hdfs.Writer
}

func (p *pieces) Write(data []byte) (_ int, err error) {
	if p.current == nil {
		if p.current, err = p.client.Create(p.ctx, path.Join(p.folder, strconv.Itoa(p.made)), hdfs.CreateOptions{Perm: p.mode}); err != nil {
			return 0, err
		}
		p.made++
	}
	return p.current.Write(data)
}

// cut ends the current piece, if there is one.
func (p *pieces) cut() error {
	if p.current == nil {
		return nil
	}
	err := p.current.Close()
	if err == nil {
		p.current = nil
	}
	return err
}

// abort removes a partial salvage, so that the next try is not taken for a second.
func (p *pieces) abort() {
	if p.current != nil {
		p.current.Abort()
	}
	_ = p.client.RemoveAll(p.ctx, p.folder) // if it stays, it is reported as being in the way
}
