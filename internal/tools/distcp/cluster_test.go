package distcp

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/tools"
	"github.com/howdah-dev/howdah/internal/tools/tooltest"
)

const blockBytes = 1 << 20

func TestOnACluster(t *testing.T) {
	cluster := clustertest.Start(t, clustertest.Options{Workers: 1, Racks: 1, Settings: map[string]string{"dfs.blocksize": fmt.Sprint(blockBytes)}})
	for name, test := range map[string]func(tooltest.Files, *hdfs.Client, string){
		"attributes": keepsAttributes, "checksums": comparesAcrossBlockSizes, "resume": resumesChunks, "diff": followsRandomDiffs, "unfinished diff": resumesADiff,
		"old bytes": keepsNoOldBytes,
	} {
		t.Run(name, func(t *testing.T) {
			f := tooltest.New(t, cluster.Conf)
			fsys, _, err := f.Resolve("/")
			f.Check(err)
			test(f, storage.HDFS(fsys), "/"+strings.ReplaceAll(name, " ", "-"))
		})
	}
}

func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(content)
	return string(content)
}

func attributesOf(f tooltest.Files, dir string) tree {
	all, err := tooltest.Attributes(f.T.Context(), f.Store, dir)
	f.Check(err)
	return all
}

func keepsAttributes(f tooltest.Files, client *hdfs.Client, dir string) {
	ctx, files := f.T.Context(), tree{"d/plain": "1", "d/shared": "2", "locked": "3", "empty": "", "big": noise(3*blockBytes + 7), "none/": ""}
	f.Write(dir+"/s", files)
	acl := func(spec string) []hdfs.ACLEntry {
		entries, err := hdfs.ParseACL(spec, true)
		f.Check(err)
		return entries
	}
	f.Check(client.ModifyACL(ctx, dir, acl("default:user:heir:rwx"))) // which no copy may inherit
	f.Check(client.ModifyACL(ctx, dir+"/s/d", acl("user:ann:r-x,default:group:staff:r--")))
	f.Check(client.ModifyACL(ctx, dir+"/s/d/shared", acl("user:bob:rw-,group::---")))
	f.Check(client.SetXAttr(ctx, dir+"/s/locked", "user.origin", []byte("\x00é")))
	f.Check(client.SetXAttr(ctx, dir+"/s/big", "trusted.empty", nil))
	f.Check(client.SetReplication(ctx, dir+"/s/big", 2))
	f.Check(client.Chmod(ctx, dir+"/s/locked", 0o400))
	f.Check(client.Chmod(ctx, dir+"/s", fs.ModeSticky|0o751))
	for name := range attributesOf(f, dir+"/s") {
		f.Check(client.Chown(ctx, dir+"/s/"+name, "owner"+fmt.Sprint(len(name)), "group"))
		f.Check(client.Chtimes(ctx, dir+"/s/"+name, time.Now().Add(-time.Minute), time.UnixMilli(int64(1000+len(name)))))
	}
	mustCopy(f, dir, "-p -blocksperchunk 1 @s @t", "Copied 5 files")
	f.Check(tooltest.Differ(attributesOf(f, dir+"/t"), attributesOf(f, dir+"/s")))

	// Files that need no copying are still brought into line.
	f.Check(client.RemoveACL(ctx, dir+"/s/d/shared"))
	f.Check(client.RemoveDefaultACL(ctx, dir+"/s/d"))
	f.Check(client.RemoveXAttr(ctx, dir+"/s/locked", "user.origin"))
	f.Check(client.Chtimes(ctx, dir+"/t/big", time.UnixMilli(1), time.Time{}))
	mustCopy(f, dir, "-p -update -updateRoot @s @t", "Copied 0 files (0 bytes), skipped 5")
	f.Check(tooltest.Differ(attributesOf(f, dir+"/t"), attributesOf(f, dir+"/s")))
	f.Expect(dir+"/t", files)
}

func comparesAcrossBlockSizes(f tooltest.Files, client *hdfs.Client, dir string) {
	content := noise(2*blockBytes + 5)
	f.Write(dir+"/s", tree{"same": content, "other": content})
	for name, content := range map[string]string{"same": content, "other": content[:blockBytes] + "?" + content[blockBytes+1:]} {
		file, err := client.Create(f.T.Context(), dir+"/t/"+name, hdfs.CreateOptions{BlockSize: 3 * blockBytes / 2})
		f.Check(err)
		_, err = io.WriteString(file, content)
		f.Check(err)
		f.Check(file.Close())
	}
	mustCopy(f, dir, "-update @s @t", fmt.Sprintf("Copied 1 file (%d bytes), skipped 1", len(content)))
	f.Expect(dir+"/t", tree{"same": content, "other": content})
	mustCopy(f, dir, "-update -pb @s @t", "Copied 1 file")

	local := "file://" + f.T.TempDir()
	mustCopy(f, dir, "-update @s "+local, "Copied 2 files")
	mustCopy(f, dir, "-update "+local+" @t", "skipped 2")
}

// interrupt runs a command line until a condition holds.
func interrupt(f tooltest.Files, dir, line string, when func() bool) {
	o, err := Parse(strings.Fields(strings.ReplaceAll(line, "@", dir+"/")))
	f.Check(err)
	err = tools.Job{Command: Command, Conf: f.Conf(), MaxTasks: o.Tasks}.Run(func(ctx context.Context, files *storage.Store) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() {
			for ctx.Err() == nil && !when() {
				time.Sleep(5 * time.Millisecond)
			}
			cancel()
		}()
		return run(ctx, files, o, o.Sources, io.Discard)
	})
	if err == nil {
		f.T.Fatal("the copy was not interrupted")
	}
}

func resumesChunks(f tooltest.Files, _ *hdfs.Client, dir string) {
	const chunks = 12
	files := tree{"big": noise(chunks * blockBytes)}
	f.Write(dir+"/s", files)
	hasChunks := func(target string) func() bool {
		return func() bool {
			found, _ := f.Glob(f.T.Context(), dir+"/"+target+"/.distcp.*.*.1")
			return len(found) > 0
		}
	}
	interrupt(f, dir, "-m 1 -bandwidth 2 -blocksperchunk 1 @s @t", hasChunks("t"))
	f.Write(dir+"/t", tree{(&item{Name: "big"}).beside("DRAFT"): "of a killed task"})
	report, code := distcp(f, dir, "-blocksperchunk 1 @s @t")
	var copied int
	if _, err := fmt.Sscanf(report, "Copied 1 file (%d bytes)", &copied); err != nil || code != 0 || copied > (chunks-2)*blockBytes {
		f.T.Fatalf("exit code %d and %q; want the two chunks that were done to be kept", code, report)
	}
	f.Expect(dir+"/t", files) // and not t/s/big

	// The chunks of a file that has since been replaced are of no use.
	interrupt(f, dir, "-m 1 -bandwidth 2 -blocksperchunk 1 @s @u", hasChunks("u"))
	files["big"] = "different" + files["big"][len("different"):]
	f.Write(dir+"/s", files)
	mustCopy(f, dir, "-blocksperchunk 1 @s @u", fmt.Sprint(chunks*blockBytes, " bytes"))
	f.Expect(dir+"/u", files)
}

func snapshot(f tooltest.Files, client *hdfs.Client, dir, name string) {
	f.Check(client.AllowSnapshots(f.T.Context(), dir))
	_, err := client.CreateSnapshot(f.T.Context(), dir, name)
	f.Check(err)
}

// followsRandomDiffs uses few names, so that they are swapped, nested and used again for the other kind.
func followsRandomDiffs(f tooltest.Files, client *hdfs.Client, dir string) {
	ctx, random, local := f.T.Context(), rand.New(rand.NewPCG(7, 7)), "file://"+f.T.TempDir()
	anyPath := func() string {
		name := dir + "/s"
		for range 1 + random.IntN(3) {
			name += "/" + string(rune('a'+random.IntN(3)))
		}
		return name
	}
	f.Write(dir, tree{"s/": "", "t/": ""})
	snapshot(f, client, dir+"/s", "0")
	for round := 1; round <= 15; round++ {
		snapshot(f, client, dir+"/t", fmt.Sprint(round-1))
		for step := range 25 { // many of these fail, harmlessly
			switch name := anyPath(); random.IntN(12) {
			case 0:
				_ = client.RemoveAll(ctx, name)
			case 1, 2:
				_ = client.MkdirAll(ctx, name, 0o777)
			case 3:
				_ = client.Chown(ctx, name, fmt.Sprint("user", step), "")
			case 4, 5:
				if file, err := client.Create(ctx, name, hdfs.CreateOptions{Overwrite: true}); err == nil {
					fmt.Fprintf(file, "%03d%03d", round, step)
					f.Check(file.Close())
				}
			case 6:
				if file, err := client.Append(ctx, name, hdfs.AppendOptions{}); err == nil {
					fmt.Fprint(file, "+")
					f.Check(file.Close())
				}
			default:
				_ = client.Rename(ctx, name, anyPath(), hdfs.RenameOptions{})
			}
		}
		snapshot(f, client, dir+"/s", fmt.Sprint(round))
		f.Write(dir+"/s", tree{fmt.Sprint("later", round): "is in the next snapshot only"})
		diff, source := fmt.Sprintf("-update -diff %d %d @s ", round-1, round), fmt.Sprint(dir, "/s/.snapshot/", round)
		mustCopy(f, dir, diff+"@t -p -updateRoot", "Copied")
		mustCopy(f, dir, diff+local, "Copied")
		f.Check(tooltest.Differ(withoutReads(attributesOf(f, dir+"/t")), withoutReads(attributesOf(f, source))))
		f.Expect(dir+"/t", f.Read(source))
		f.Expect(local, f.Read(source))
	}
}

// withoutReads drops times of access, and those of folders, whose change alone no report names.
func withoutReads(all tree) tree {
	for _, name := range slices.Collect(maps.Keys(all)) {
		before, rest, _ := strings.Cut(all[name], " read ")
		_, after, _ := strings.Cut(rest, " ")
		if strings.HasSuffix(name, "/") {
			before, _, _ = strings.Cut(before, " modified ")
		}
		all[name] = before + after
	}
	return all
}

func resumesADiff(f tooltest.Files, client *hdfs.Client, dir string) {
	ctx := f.T.Context()
	f.Write(dir+"/s", tree{"old/1": "one", "gone": ""})
	snapshot(f, client, dir+"/s", "1")
	mustCopy(f, dir, "@s/.snapshot/1 @t", "Copied 2 files")
	snapshot(f, client, dir+"/t", "1")
	f.Check(client.Rename(ctx, dir+"/s/old", dir+"/s/new", hdfs.RenameOptions{}))
	f.Check(client.Remove(ctx, dir+"/s/gone"))
	f.Write(dir+"/s", tree{"big": noise(blockBytes)})
	snapshot(f, client, dir+"/s", "2")

	interrupt(f, dir, "-update -diff 1 2 -bandwidth 0.01 @s @t", func() bool {
		found, _ := f.Glob(ctx, dir+"/t/.distcp.*.*")
		return len(found) > 0
	})
	mustCopy(f, dir, "-update -diff 1 2 @s @t", "Copied 1 file")
	f.Expect(dir+"/t", f.Read(dir+"/s"))
	if report, code := distcp(f, dir, "-update -diff 1 2 @s @t"); code != ExitInvalid {
		f.T.Errorf("a target that has changed since its snapshot gave exit code %d and %q", code, report)
	}
}

// keepsNoOldBytes has the cases in which an old file of the right size could pass for the new.
func keepsNoOldBytes(f tooltest.Files, client *hdfs.Client, dir string) {
	ctx, local := f.T.Context(), "file://"+f.T.TempDir()
	f.Write(dir+"/s", tree{"a": "1", "b": "2"})
	snapshot(f, client, dir+"/s", "1")
	mustCopy(f, dir, "-update @s "+local, "Copied 2 files")
	f.Check(client.Rename(ctx, dir+"/s/b", dir+"/s/a", hdfs.RenameOptions{Overwrite: true}))
	snapshot(f, client, dir+"/s", "2")
	mustCopy(f, dir, "-update -skipcrccheck -diff 1 2 @s "+local, "Copied 1 file")
	f.Expect(local, tree{"a": "2"})

	// Chunks that a snapshot has seen cannot be joined.
	big := tree{"big": noise(6 * blockBytes)}
	f.Write(local+"/s", big)
	f.Write(dir+"/t", tree{"big": strings.Repeat("o", 6*blockBytes)})
	line := "-overwrite -blocksperchunk 1 " + local + "/s @t"
	interrupt(f, dir, "-m 1 -bandwidth 2 "+line, func() bool {
		found, _ := f.Glob(ctx, dir+"/t/.distcp.*.*.1")
		return len(found) > 0
	})
	snapshot(f, client, dir+"/t", "seen")
	if report, code := distcp(f, dir, line); code == 0 {
		f.T.Fatalf("the copy claims %q", report)
	}
	mustCopy(f, dir, line, "Copied 1 file")
	f.Expect(dir+"/t", big)

	nameNodes, err := f.Conf().NameNodes("")
	f.Check(err)
	if report, code := distcp(f, dir, "-update -delete hdfs://"+nameNodes[0]+"@s "+dir); code != ExitInvalid {
		f.T.Errorf("a source within the target, by another name, gave exit code %d and %q", code, report)
	}
}
