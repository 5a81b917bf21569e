package distcp

import (
	"io"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/object/objecttest"
	"github.com/howdah-dev/howdah/internal/tools/tooltest"
)

func TestObjectsCarryTheirSums(t *testing.T) {
	f, dir, backup := tooltest.New(t, nil), t.TempDir(), objecttest.New().Root+"/backup"
	files := tree{"small": "one", "d/large": noise(bufferBytes + 1), "empty": "", "none/": ""}
	f.Write(dir+"/s", files)
	mustCopy(f, dir, "-p @s "+backup, "Copied 3 files")
	f.Expect(backup, files)

	files["small"], files["foreign"] = "two", "same"
	f.Write(dir+"/s", tree{"small": "two", "foreign": "same"})
	f.Write(backup, tree{"foreign": "same", "surplus/1": ""})
	mustCopy(f, dir, "-update -delete @s "+backup, "Copied 1 file (3 bytes), skipped 3, deleted 1")
	mustCopy(f, dir, backup+" @back", "Copied 4 files")
	f.Expect(dir+"/back", files)

	for _, name := range []string{"small", "d/large"} {
		object, err := f.Stat(t.Context(), backup+"/"+name)
		f.Check(err)
		rotten, err := f.Create(t.Context(), backup+"/"+name, storage.CreateOptions{Overwrite: true, Metadata: object.Metadata})
		f.Check(err)
		_, err = io.WriteString(rotten, "?"+files[name][1:])
		f.Check(err)
		f.Check(rotten.Close())
		if report, code := distcp(f, dir, "-i "+backup+"/"+name+" @back/"+name); code != 0 || !strings.Contains(report, "is damaged") {
			t.Errorf("a damaged %s gave exit code %d and %q", name, code, report)
		}
	}
	f.Expect(dir+"/back", files)
}
