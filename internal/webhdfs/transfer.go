package webhdfs

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
)

// bufferBytes is large enough to make system calls rare, and small enough to stay in a core's cache.
const bufferBytes = 512 << 10

var buffers = sync.Pool{New: func() any { return new([bufferBytes]byte) }}

// newClient returns a client whose behaviour the site's settings for clients do not change.
func (s *Server) newClient(as login, umask fs.FileMode) (*hdfs.Client, error) {
	settings := s.config.Masters().All()
	settings[conf.Umask.Name] = fmt.Sprintf("%03o", umask)
	settings[conf.UseHostnames.Name] = strconv.FormatBool(conf.DataNodeByName.Get(s.config.Conf))
	delete(settings, conf.CompositeChecksum.Name) // WebHDFS's clients can parse only the default kind
	return hdfs.New(hdfs.Config{User: as.user, Token: as.token, Settings: settings})
}

func (r *request) open() error {
	file, err := r.client.Open(r.ctx, r.path)
	if err != nil {
		return err
	}
	defer file.Close()
	size := file.Info().Size()
	if r.offset > size {
		return ipc.Errorf(eofException, "Cannot seek after EOF: %s has %d bytes, and the offset is %d", r.path, size, r.offset)
	}
	length := min(r.length, size-r.offset)
	buffer := buffers.Get().(*[bufferBytes]byte)
	defer buffers.Put(buffer)

	// The status waits for the first bytes, so that a lost block can be reported.
	first := buffer[:min(length, bufferBytes)]
	if _, err := file.ReadAt(first, r.offset); err != nil {
		return err
	}
	header := r.reply.Header()
	header.Set("Content-Type", bytesType)
	header.Set("Content-Disposition", "attachment")
	header.Set("Content-Length", strconv.FormatInt(length, 10))
	_, err = r.reply.Write(first)
	breakOffIf(err)

	_, err = file.Seek(r.offset+int64(len(first)), io.SeekStart)
	breakOffIf(err)
	// Hiding ReadFrom keeps net/http from copying through a small buffer of its own.
	_, err = io.CopyBuffer(struct{ io.Writer }{r.reply}, io.LimitReader(file, length-int64(len(first))), buffer[:])
	breakOffIf(err)
	return nil
}

func (r *request) checksum() error {
	sum, err := r.client.Checksum(r.ctx, r.path)
	if err == nil {
		r.send(object{"FileChecksum": object{"algorithm": sum.Algorithm, "bytes": hex.EncodeToString(sum.Bytes), "length": len(sum.Bytes)}})
	}
	return err
}

func fileMode(bits int64) fs.FileMode {
	// The client ignores the type, which keeps a mode of 0 from meaning its default.
	mode := fs.FileMode(bits).Perm() | fs.ModeIrregular
	if bits&0o1000 != 0 {
		mode |= fs.ModeSticky
	}
	return mode
}

func (r *request) create() error {
	flags := r.createFlags
	if slices.Contains(flags, "APPEND") {
		return invalidParameter("createflag", "to add to a file, use op=APPEND")
	}
	if len(flags) > 0 && !slices.Contains(flags, "CREATE") {
		if _, err := r.stat(r.path); err != nil {
			return err
		}
	}
	masked := or(r.permission, filePermission)
	options := hdfs.CreateOptions{
		Overwrite: r.overwrite || slices.Contains(flags, "OVERWRITE"), NoParents: !r.createParent,
		Perm: fileMode(or(r.unmasked, masked)), Replication: int(r.replication), BlockSize: r.blockSize,
	}
	err := r.upload(fs.ModePerm&^fileMode(masked), func(client *hdfs.Client) (*hdfs.Writer, error) { return client.Create(r.ctx, r.path, options) })
	if err == nil {
		r.reply.Header().Set("Location", "hdfs://"+r.server.config.NameNode+escape(r.path))
		writeEmpty(r.reply, http.StatusCreated)
	}
	return err
}

func (r *request) append() error {
	err := r.upload(0, func(client *hdfs.Client) (*hdfs.Writer, error) {
		return client.Append(r.ctx, r.path, hdfs.AppendOptions{})
	})
	if err == nil {
		r.send(nil)
	}
	return err
}

// upload has a client, and so a lease, of its own: if it cannot tidy up after a
// failure, the user's other uploads must not keep the file open.
func (r *request) upload(umask fs.FileMode, begin func(*hdfs.Client) (*hdfs.Writer, error)) error {
	client, err := r.server.newClient(r.login, umask)
	if err != nil {
		return err
	}
	defer client.Close()
	file, err := begin(client)
	if err != nil {
		return err
	}
	defer file.Abort()
	buffer := buffers.Get().(*[bufferBytes]byte)
	defer buffers.Put(buffer)
	if n, err := io.CopyBuffer(file, r.http.Body, buffer[:]); errors.Is(err, io.ErrUnexpectedEOF) {
		return ipc.Errorf(eofException, "the upload to %s broke off after %d bytes; send it again", r.path, n)
	} else if err != nil {
		return err
	}
	return file.Close()
}
