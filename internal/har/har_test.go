package har

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/howdah-dev/howdah/internal/storage"
)

// That Apache reads ours and we Apache's is shown in compat/.

const (
	goodIndex = "%2F dir 5+493+ann+staff 0 0 a+b big \n" +
		"%2Fa+b file part-0 1 3 6+420+ann+staff \n" +
		"%2Fbig file part-0 4 300000 7+384+b%2Bc+staff \n"
	goodMaster = "3 \n0 1 0 9 \n"
)

var part = "?abc" + strings.Repeat("0123456789", 30_000) + "?"

func archiveOf(t *testing.T, index, master, part string) (*storage.Store, string) {
	dir := filepath.Join(t.TempDir(), "x.har")
	err := os.Mkdir(dir, 0o755)
	for name, content := range map[string]string{IndexName: index, MasterIndexName: master, "part-0": part} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
	files := storage.New(storage.Config{})
	t.Cleanup(func() { files.Close() })
	return files, "har://" + filepath.ToSlash(dir)
}

func TestFilesAreRangesOfParts(t *testing.T) {
	files, root := archiveOf(t, goodIndex, goodMaster, part)
	found, err := files.Glob(t.Context(), strings.TrimSuffix(root, "x.har")+"*.har/*")
	if err != nil || len(found) != 2 || found[1].Owner != "b c" || found[1].Mode != 0o600 || found[1].ModTime.UnixMilli() != 7 {
		t.Fatalf("got %+v, %v", found, err)
	}
	for i, want := range []string{"abc", part[4:300_004]} {
		file, err := files.OpenPinned(t.Context(), found[i].Path.String(), found[i].ID, found[i].Size)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if all, err := io.ReadAll(file); err != nil || string(all) != want {
			t.Errorf("%s has %d bytes: %v", found[i].Path, len(all), err)
		}
		if _, err := file.Seek(0, io.SeekStart); err != nil || i == 0 && iotest.TestReader(file, []byte(want)) != nil {
			t.Errorf("%s is not a proper reader: %v", found[i].Path, err)
		}
	}
	if _, err := files.Stat(t.Context(), root+"/part-0"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a part shows: %v", err)
	}
	if err := files.RemoveAll(t.Context(), root); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("removing gave %v", err)
	}
}

func TestDamageIsRefused(t *testing.T) {
	for want, c := range map[string][3]string{
		"format 4":         {goodIndex, "4 \n", part},
		"missing or cut":   {goodIndex, goodMaster, part[:1000]},
		`lacks "big"`:      {goodIndex[:strings.Index(goodIndex, "%2Fbig")], goodMaster, part},
		`lacks ".."`:       {"%2F dir 5+493+a+b 0 0 .. \n", goodMaster, part},
		"short at line 2":  {strings.Replace(goodIndex, "part-0", "../secret", 1), goodMaster, part},
		"index is damaged": {goodIndex, "", part},
	} {
		files, root := archiveOf(t, c[0], c[1], c[2])
		if _, err := files.List(t.Context(), root); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheFirstVersionHasNoEscapes(t *testing.T) {
	files, root := archiveOf(t, "/ dir none 0 0 a+b \n/a+b file part-0 1 3 \n", "1 \n", part)
	if info, err := files.Stat(t.Context(), root+"/a+b"); err != nil || info.Size != 3 || info.ModTime.IsZero() {
		t.Errorf("got %+v, %v", info, err)
	}
}

func FuzzIndexes(f *testing.F) {
	f.Add(goodIndex)
	f.Fuzz(func(t *testing.T, text string) {
		read, err := readIndexes(strings.NewReader(text), strings.NewReader(goodMaster))
		if err != nil {
			return
		}
		var entries []Entry
		for _, e := range read {
			entries = append(entries, *e)
		}
		var index, master bytes.Buffer
		if err := WriteIndexes(&index, &master, entries); err != nil {
			t.Fatal(err)
		}
		if again, err := readIndexes(&index, &master); err != nil || len(again) != len(read) {
			t.Errorf("%d entries came back as %d: %v", len(read), len(again), err)
		}
	})
}
