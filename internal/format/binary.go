package format

import (
	"errors"
	"io"

	"github.com/howdah-dev/howdah/internal/format/compress"
)

// ReadWhole returns a file's bytes, decompressed.
func ReadWhole(file File) ([]byte, error) {
	stream, err := file.Decompressed()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	content, err := io.ReadAll(io.LimitReader(stream, MaxRecordBytes+1))
	if err != nil {
		return nil, file.Explain(err)
	}
	if len(content) > MaxRecordBytes {
		return nil, unreadable(file, "it is over the limit of %d MiB for a file that is one record; read it in parts with job.Read", MaxRecordBytes>>20)
	}
	return content, nil
}

// ReadFixed calls emit with each record of a size that starts in the split. A
// compressed file must be one split.
func ReadFixed(file File, split Split, recordBytes int, p *Progress, emit func(string)) error {
	size := int64(recordBytes)
	roundUp := func(offset int64) int64 { return min((offset+size-1)/size*size, file.Size) }
	start, left, compressed := roundUp(split.Start), roundUp(split.End)-roundUp(split.Start), compress.ForFile(file.Name) != nil
	open := func() (io.ReadCloser, error) { return file.Open(start) }
	if compressed {
		open, left = file.Decompressed, unknownEnd
	}
	stream, err := open()
	if err != nil {
		return err
	}
	defer stream.Close()
	for err == nil && left > 0 {
		chunk := make([]byte, min(max(chunkBytes/size, 1)*size, left))
		var n int
		if n, err = fill(stream, chunk); err != nil && !errors.Is(err, io.EOF) {
			return file.Explain(err)
		}
		if left -= int64(n); err != nil && left > 0 && !compressed {
			return file.Explain(io.ErrUnexpectedEOF)
		}
		if n%recordBytes != 0 {
			return unreadable(file, "it ends with %d bytes of a record of %d", n%recordBytes, recordBytes)
		}
		for text := view(chunk[:n]); text != ""; text = text[recordBytes:] {
			p.Records++
			emit(text[:recordBytes])
		}
	}
	return nil
}
