// Package har reads and writes Hadoop archives, and adds the scheme har:// to package storage.
//
// An archive is a folder NAME.har. Its part files hold the archived files' bytes end
// to end, and its index has a line for each file and folder, in the order of a hash:
//
//	NAME file PART OFFSET LENGTH PROPERTIES
//	NAME dir PROPERTIES 0 0 CHILD...
//
// PROPERTIES is "MODIFIED MODE OWNER GROUP". All text is escaped as in a URL's query.
// The master index gives the format's version, and then the hashes and the range
// of bytes of each thousand lines. Versions 1 to 3 are read, and 3 is written.
package har

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

// The names that make a folder an archive.
const (
	Extension       = ".har"
	IndexName       = "_index"
	MasterIndexName = "_masterindex"
)

const (
	version         = 3
	linesPerRange   = 1000
	maxLineBytes    = 256 << 20 // a folder's line names all its children
	javaStickyBit   = 0o1000
	fieldsOfAnEntry = 5
)

// An Entry is a file or folder in an archive.
type Entry struct {
	Name         string // from "/", the archive's root
	Mode         fs.FileMode
	Owner, Group string
	ModTime      time.Time // zero before version 3

	Part           string
	Offset, Length int64
	Children       []string
}

// WriteIndexes sorts the entries, and writes the archive's two indexes.
func WriteIndexes(index, master io.Writer, entries []Entry) error {
	hashes := make(map[string]uint32, len(entries))
	for _, e := range entries {
		hashes[e.Name] = javaHash(e.Name)
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(hashes[a.Name], hashes[b.Name]), strings.Compare(a.Name, b.Name))
	})
	ranges := fmt.Appendf(nil, "%d \n", version)
	var firstHash uint32
	var offset int
	for run := range slices.Chunk(entries, linesPerRange) {
		var lines []byte
		for _, e := range run {
			lines = e.appendLine(lines)
		}
		if _, err := index.Write(lines); err != nil {
			return err
		}
		lastHash := hashes[run[len(run)-1].Name]
		ranges = fmt.Appendf(ranges, "%d %d %d %d \n", firstHash, lastHash, offset, offset+len(lines))
		firstHash, offset = lastHash, offset+len(lines)
	}
	_, err := master.Write(ranges)
	return err
}

// javaHash is String.hashCode, without its sign.
func javaHash(name string) (hash uint32) {
	for _, unit := range utf16.Encode([]rune(name)) {
		hash = 31*hash + uint32(unit)
	}
	return hash &^ (1 << 31)
}

func (e Entry) appendLine(line []byte) []byte {
	mode := uint32(e.Mode.Perm())
	if e.Mode&fs.ModeSticky != 0 {
		mode |= javaStickyBit
	}
	properties := url.QueryEscape(fmt.Sprint(e.ModTime.UnixMilli(), mode, " "+url.QueryEscape(e.Owner), " "+url.QueryEscape(e.Group)))
	if !e.Mode.IsDir() {
		return fmt.Appendf(line, "%s file %s %d %d %s \n", url.QueryEscape(e.Name), e.Part, e.Offset, e.Length, properties)
	}
	line = fmt.Appendf(line, "%s dir %s 0 0 ", url.QueryEscape(e.Name), properties)
	for _, child := range e.Children {
		line = append(append(line, url.QueryEscape(child)...), ' ')
	}
	return append(line, '\n')
}

var errDamaged = errors.New("its index is damaged or cut short")

// readIndexes returns the entries by name. Every child that a folder names is among them.
func readIndexes(index, master io.Reader) (map[string]*Entry, error) {
	var format int
	lines := bufio.NewScanner(master)
	if !lines.Scan() {
		return nil, cmp.Or(lines.Err(), errDamaged)
	}
	if _, err := fmt.Sscan(lines.Text(), &format); err != nil {
		return nil, errDamaged
	} else if format > version {
		return nil, fmt.Errorf("it has format %d and this Howdah reads %d; run a newer Howdah", format, version)
	}
	entries := map[string]*Entry{}
	lines = bufio.NewScanner(index)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		e, err := parseLine(lines.Text(), format)
		if err != nil {
			return nil, cmp.Or(lines.Err(), fmt.Errorf("%w at line %d", errDamaged, len(entries)+1))
		}
		entries[e.Name] = e
	}
	if err := lines.Err(); err != nil || entries["/"] == nil {
		return nil, cmp.Or(err, errDamaged)
	}
	for _, e := range entries {
		for _, child := range e.Children {
			if !isPlainName(child) || entries[path.Join(e.Name, child)] == nil {
				return nil, fmt.Errorf("%w: it lacks %q, which %s holds", errDamaged, child, e.Name)
			}
		}
	}
	return entries, nil
}

func isPlainName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.Contains(name, "/")
}

// A lineParser remembers whether any field was bad.
type lineParser struct {
	format int
	err    error
}

func (p *lineParser) text(field string) string {
	if p.format < 2 {
		return field
	}
	text, err := url.QueryUnescape(field)
	p.err = cmp.Or(p.err, err)
	return text
}

func (p *lineParser) number(field string) int64 {
	n, err := strconv.ParseInt(field, 10, 64)
	p.err = cmp.Or(p.err, err)
	return n
}

func parseLine(line string, format int) (*Entry, error) {
	fields, p := strings.Split(strings.TrimRight(line, " "), " "), lineParser{format: format}
	if len(fields) < fieldsOfAnEntry {
		return nil, errDamaged
	}
	e := &Entry{Name: path.Join("/", p.text(fields[0])), Offset: p.number(fields[3]), Length: p.number(fields[4])}
	properties, rest := fields[2], fields[fieldsOfAnEntry:]
	switch {
	case fields[1] == "dir":
		e.Mode, e.Length = fs.ModeDir, 0
		for _, child := range rest {
			e.Children = append(e.Children, p.text(child))
		}
		slices.Sort(e.Children)
	case fields[1] != "file" || !isPlainName(fields[2]) || e.Offset < 0 || e.Length < 0 || format == version && len(rest) == 0:
		return nil, errDamaged
	default:
		e.Part, properties = fields[2], strings.Join(rest, "")
	}
	if values := strings.Split(p.text(properties), " "); format == version && len(values) >= 4 {
		mode := p.number(values[1])
		e.ModTime, e.Owner, e.Group = time.UnixMilli(p.number(values[0])), p.text(values[2]), p.text(values[3])
		if e.Mode |= fs.FileMode(mode).Perm(); mode&javaStickyBit != 0 {
			e.Mode |= fs.ModeSticky
		}
	}
	return e, p.err
}
