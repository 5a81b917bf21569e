package storagetest

import (
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/storage"
)

func testTrash(t tree) {
	fsys, dir, err := t.store.Resolve(t.dir)
	t.want(err, nil)
	trash := storage.Trash{FS: fsys, Dir: dir.Name + "/home/.Trash", Interval: time.Hour}
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	put := func(name, content, wantName string) {
		t.Helper()
		t.write(name, content)
		moved, err := trash.Put(t.Context(), dir.Join(name).Name, now)
		if t.want(err, nil); moved != trash.Dir+"/Current"+dir.Join(wantName).Name {
			t.Fatalf("%s went to %s, want %s", name, moved, wantName)
		}
	}
	holds := func(want ...string) {
		t.Helper()
		got := t.names(t.store.List(t.Context(), t.dir+"home/.Trash"))
		if !slices.EqualFunc(got, want, func(got, want string) bool { return got == "home/.Trash/"+want }) {
			t.Fatalf("the trash holds %q, want %q", got, want)
		}
	}

	put("x", "first", "x")
	put("x", "second", "x1893553445000")
	put("x/y", "now a directory", "x1893553445001/y")
	if _, err := trash.Put(t.Context(), dir.Name+"/home", now); err == nil {
		t.Error("the trash was put into itself")
	}

	t.write("home/.Trash/notes", "not a checkpoint")
	t.want(trash.Expunge(t.Context(), now), nil)
	put("z", "", "z")
	t.want(trash.Expunge(t.Context(), now), nil)
	t.want(trash.Expunge(t.Context(), now.Add(time.Hour)), nil)
	holds("300102030405", "300102030405-1", "notes")
	t.holds("home/.Trash/300102030405"+dir.Name+"/x", "first")

	put("z", "", "z")
	t.want(trash.Expunge(t.Context(), now.Add(2*time.Hour)), nil)
	holds("300102050405", "notes")
	put("z", "", "z")
	t.want(trash.Empty(t.Context(), now), nil)
	holds("notes")
}
