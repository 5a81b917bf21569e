package fsshell

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"path"

	"github.com/klauspost/compress/zstd"

	"github.com/howdah-dev/howdah/internal/storage"
)

func text(sh *shell, args []string) error {
	return sh.display(args, func(file storage.File) error {
		name := file.Info().Path
		r, err := decode(bufio.NewReaderSize(file, 64<<10), path.Ext(name.Name))
		if err == nil {
			defer r.Close()
			err = sh.print(r)
		}
		if err != nil {
			return pathError(name.Name, describe(err))
		}
		return nil
	})
}

// decode picks a decoder as Hadoop does: by the first bytes, and then by the extension.
func decode(r *bufio.Reader, extension string) (io.ReadCloser, error) {
	start, _ := r.Peek(4) // a failure comes back with the next read
	switch {
	case len(start) < 2:
	case bytes.HasPrefix(start, []byte("\x1f\x8b")) || extension == ".gz":
		return gzip.NewReader(r)
	case len(start) == 4 && string(start[:3]) == "SEQ" && start[3] < '\t' || string(start) == "Obj\x01":
		return nil, fmt.Errorf("SequenceFiles and Avro files cannot be shown as text; -cat prints their bytes")
	case extension == ".bz2":
		return io.NopCloser(bzip2.NewReader(r)), nil
	case extension == ".deflate":
		return zlib.NewReader(r)
	case extension == ".zst":
		decoder, err := zstd.NewReader(r)
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case extension == ".snappy" || extension == ".lz4":
		return nil, fmt.Errorf("%s files cannot be shown as text; -cat prints their bytes", extension)
	}
	return io.NopCloser(r), nil
}
