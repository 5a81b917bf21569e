package unpack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tarOf takes entries such as "name=content", "name/", "name->target" and "name=>hard link's target".
func tarOf(t testing.TB, entries ...string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, entry := range entries {
		header, content := &tar.Header{Name: entry, Typeflag: tar.TypeDir, Mode: 0o4777}, ""
		if name, target, ok := strings.Cut(entry, "->"); ok {
			header.Name, header.Linkname, header.Typeflag = name, target, tar.TypeSymlink
		} else if name, target, ok := strings.Cut(entry, "=>"); ok {
			header.Name, header.Linkname, header.Typeflag = name, target, tar.TypeLink
		} else if name, text, ok := strings.Cut(entry, "="); ok {
			header.Name, header.Size, header.Typeflag, content = name, int64(len(text)), tar.TypeReg, text
		}
		check(t, w.WriteHeader(header))
		_, err := io.WriteString(w, content)
		check(t, err)
	}
	check(t, w.Close())
	return out.Bytes()
}

func zipOf(t testing.TB, entries ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		file, err := w.Create(name)
		check(t, err)
		_, err = io.WriteString(file, content)
		check(t, err)
	}
	check(t, w.Close())
	return out.Bytes()
}

func gzipped(t testing.TB, data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	check(t, err)
	check(t, w.Close())
	return out.Bytes()
}

// unpack returns what the folder holds, having checked that its neighbour is untouched.
func unpack(t *testing.T, data []byte, format Format, only *regexp.Regexp) (string, error) {
	parent := t.TempDir()
	dir, neighbour := filepath.Join(parent, "in"), filepath.Join(parent, "neighbour")
	check(t, os.Mkdir(dir, 0o700))
	check(t, os.WriteFile(neighbour, []byte("mine"), 0o600))
	before, _ := os.Stat(neighbour)
	err := Archive{io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), format, only}.Into(t.Context(), dir)
	after, _ := os.Stat(neighbour)
	if all, _ := os.ReadDir(parent); len(all) != 2 || after.Size() != 4 || after.Mode() != before.Mode() || !after.ModTime().Equal(before.ModTime()) {
		t.Errorf("it reached outside: %v", all)
	}
	var found []string
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			found = append(found, name+"->"+target)
		} else if info, err := entry.Info(); err == nil && !entry.IsDir() {
			if os.SameFile(info, after) || info.Mode()&^FileMode != 0 {
				t.Errorf("%s has the mode %v, or is its neighbour", name, info.Mode())
			}
			content, _ := os.ReadFile(filepath.Join(dir, name))
			found = append(found, name+"="+string(content))
		}
		return nil
	})
	return strings.Join(found, " "), err
}

func TestArchives(t *testing.T) {
	var bomb, tarBomb bytes.Buffer
	w := zip.NewWriter(&bomb)
	_, err := w.CreateRaw(&zip.FileHeader{Name: "zeros", Method: zip.Deflate, UncompressedSize64: 1 << 40})
	check(t, err)
	check(t, w.Close())
	check(t, tar.NewWriter(&tarBomb).WriteHeader(&tar.Header{Name: "zeros", Size: 1 << 40}))
	flipped := gzipped(t, tarOf(t, "a=1"))
	flipped[len(flipped)-6] ^= 1

	for _, c := range []struct {
		name          string
		data          []byte
		want, refusal string
	}{
		{"a.ZIP", zipOf(t, "d/", "d/e/f=1", "./g=2", "g=3"), "d/e/f=1 g=3", ""},
		{"env.tar.gz", gzipped(t, tarOf(t, "./", "lib/", "lib64->lib", "lib64/a=1", "b=>lib/a", "python->/usr/bin/python3")), "b=1 lib/a=1 lib64->lib python->/usr/bin/python3", ""},
		{"link replaced.tar", tarOf(t, "a->../neighbour", "a=2"), "a=2", ""},
		{"up.jar", zipOf(t, "d/../../neighbour=x"), "", "outside"},
		{"absolute.tar", tarOf(t, "/neighbour=x"), "", "outside"},
		{"through a link.tar", tarOf(t, "up->..", "up/neighbour=x"), "", "escapes"},
		{"folder through a link.tar", tarOf(t, "up->..", "up/new/"), "", "escapes"},
		{"hard link.tar", tarOf(t, "a=>../neighbour"), "", "escapes"},
		{"bomb.zip", bomb.Bytes(), "", "unpacks to more than 1024 MB"},
		{"bomb.tgz", gzipped(t, tarBomb.Bytes()), "", "unpacks to more than 1024 MB"},
		{"damaged.tgz", flipped, "", "checksum"},
		{"cut.tar", tarOf(t, "a=12345")[:515], "", "unexpected EOF"},
		{"text.zip", []byte("hello"), "", "not a valid zip"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := unpack(t, c.data, FormatOf(c.name), nil)
			if c.refusal == "" && (err != nil || got != c.want) || c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
				t.Errorf("got %q, %v; want %q, %q", got, err, c.want, c.refusal)
			}
		})
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(zipOf(f, "d/", "d/a=1"), true)
	f.Add(tarOf(f, "up->..", "b=>up/neighbour", "up/x=1"), false)
	f.Fuzz(func(t *testing.T, data []byte, isZip bool) {
		_, _ = unpack(t, data, map[bool]Format{true: Zip, false: Tar}[isZip], nil) // which checks the neighbourhood
	})
}
