package fsshell

import (
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/cli/toolkit"
	"github.com/howdah-dev/howdah/internal/storage"
)

// peekBytes is how much -head and -tail show.
const peekBytes = 1024

var buffers = sync.Pool{New: func() any { return new([1 << 20]byte) }}

// pour is io.Copy with a large buffer, which the short cuts of files and pipes would bypass.
func pour(w io.Writer, r io.Reader) (int64, error) {
	buffer := buffers.Get().(*[1 << 20]byte)
	defer buffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buffer[:])
}

// interruptible stops a long read of a local file, which heeds no context.
type interruptible struct {
	storage.File
	sh *shell
}

func (f interruptible) Read(p []byte) (int, error) {
	if err := f.sh.ctx.Err(); err != nil {
		return 0, err
	}
	return f.File.Read(p)
}

// read opens a file for the length of a call.
func (sh *shell) read(it item, ignoreChecksums bool, use func(storage.File) error) error {
	if err := it.mustBeFile(); err != nil {
		return err
	}
	file, err := it.fs.Open(sh.ctx, it.Path.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	if checked, ok := file.(interface{ IgnoreChecksums() }); ok && ignoreChecksums {
		checked.IgnoreChecksums()
	}
	return use(interruptible{file, sh})
}

func (sh *shell) print(r io.Reader) error {
	_, err := pour(sh.stdout, r)
	return err
}

func cat(sh *shell, args []string) error {
	return sh.display(args, func(file storage.File) error { return sh.print(file) })
}

func (sh *shell) display(args []string, show func(storage.File) error) error {
	f, operands, err := toolkit.ParseFlags(args, 1, toolkit.Many, "ignoreCrc")
	if err != nil {
		return err
	}
	return sh.walk(sh.expand(operands), false, func(it item) error { return sh.read(it, f.Has("ignoreCrc"), show) })
}

// readOne reads the file that text names, which is not a glob.
func (sh *shell) readOne(text string, use func(storage.File) error) error {
	it, err := sh.lookUp(sh.store, text)
	if err != nil {
		return err
	}
	if !it.exists {
		return it.fail(notFound)
	}
	return sh.read(it, false, use)
}

func head(sh *shell, args []string) error {
	_, operands, err := toolkit.ParseFlags(args, 1, 1)
	if err != nil {
		return err
	}
	return sh.readOne(operands[0], func(file storage.File) error { return sh.print(io.LimitReader(file, peekBytes)) })
}

func tail(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 1, 1, "f", "s=")
	if err != nil {
		return err
	}
	pause := 5 * time.Second
	if f.Has("f") && f["s"] != "" {
		millis, err := strconv.ParseInt(f["s"], 10, 32)
		if err != nil {
			return badNumber(f["s"])
		}
		if millis > 0 {
			pause = time.Duration(millis) * time.Millisecond
		}
	}
	for offset := int64(-1); ; {
		err := sh.readOne(operands[0], func(file storage.File) error {
			size := file.Info().Size
			if offset < 0 {
				offset = max(size-peekBytes, 0)
			}
			offset = min(offset, size)
			if _, err := file.Seek(offset, io.SeekStart); err != nil {
				return err
			}
			n, err := pour(sh.stdout, file)
			offset += n
			return err
		})
		if err != nil || !f.Has("f") {
			return err
		}
		if err := sh.sleep(pause); err != nil {
			return err
		}
	}
}

func checksum(sh *shell, args []string) error {
	f, operands, err := toolkit.ParseFlags(args, 1, toolkit.Many, "v")
	if err != nil {
		return err
	}
	return sh.walk(sh.expand(operands), false, func(it item) error {
		if err := it.mustBeFile(); err != nil {
			return err
		}
		if client := storage.HDFS(it.fs); client == nil {
			sh.printf("%s\tNONE", it.text)
		} else if sum, err := client.Checksum(sh.ctx, it.Path.Name); err != nil {
			return err
		} else {
			sh.printf("%s\t%s\t%x", it.text, sum.Algorithm, sum.Bytes)
		}
		if f.Has("v") {
			sh.printf("\tBlockSize=%d", it.BlockSize)
		}
		sh.printf("\n")
		return nil
	})
}
