//go:build compat

package compat

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/tools/tooltest"
)

// runApacheTools runs command lines of Apache's in one JVM, and returns what they printed and their exit codes.
func runApacheTools(t *testing.T, confDir string, lines ...string) (printed string, codes []int) {
	t.Helper()
	jars, err := harness.InstallTools(t.Context())
	check(t, err)
	command := java(t).With(jars.DistCp, jars.Archives).Command(t.Context(), confDir, "FileTools", strings.Fields(strings.Join(lines, " ; ")+" ;")...)
	command.Dir, command.Env = t.TempDir(), append(command.Environ(), "LC_ALL=C.UTF-8")
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("Apache said:\n%.6000s", &stderr)
		}
	})
	check(t, err)
	for _, match := range regexp.MustCompile(`(?m)^exit code (\d+)$`).FindAllSubmatch(stdout, -1) {
		code, _ := strconv.Atoi(string(match[1]))
		codes = append(codes, code)
	}
	return string(stdout), codes
}

func mustRunApacheTools(t *testing.T, confDir string, lines ...string) string {
	t.Helper()
	printed, codes := runApacheTools(t, confDir, lines...)
	if !slices.Equal(codes, make([]int, len(lines))) {
		t.Fatalf("%q gave the exit codes %v:\n%s", lines, codes, printed)
	}
	return printed
}

// withoutChecksumFiles drops what Apache's local file system adds.
func withoutChecksumFiles(tree tooltest.Tree) tooltest.Tree {
	for name := range tree {
		if strings.HasSuffix(name, ".crc") {
			delete(tree, name)
		}
	}
	return tree
}

func TestDistcpMeansWhatApachesDoes(t *testing.T) {
	t.Parallel()
	f, dir, noCluster := tooltest.New(t, nil), t.TempDir(), t.TempDir()
	lines := []string{
		"@a @new", "@a @t", "@b @c @new", "@[bc] @t", "-update @a @new", "-update @b @c @t", "-overwrite @a @t", "@a/1 @new/name", "@a/1 @t/old", "@a/1 @t",
		"-update @c/1 @t", "-update -delete @a @t", "-overwrite -delete @b @c/1 @t", "-update -delete @b/3 @t", "-atomic @a @new", "-update -filters @filters @a @t",
		"-update @a @c @t", "@none @t", "@a @t/old", "-delete @a @t", "-update -overwrite @a @t", "-atomic @a @t", "-pa @a @new",
	}
	lineIn := func(side string, i int) string {
		place := fmt.Sprint(dir, "/", side, i)
		f.Write(place, tooltest.Tree{
			"a/1": "one", "a/sub/2": "two", "a/empty/": "", "b/3": "three", "c/1": "eins", "t/1": "former", "t/old": "", "t/sub/4": "four", "filters": ".*/sub\n.*/1\n",
		})
		return "distcp " + strings.ReplaceAll(lines[i], "@", place+"/")
	}
	var theirs []string
	for i := range lines {
		theirs = append(theirs, lineIn("apache", i))
	}
	_, codes := runApacheTools(t, noCluster, theirs...)
	for i, line := range lines {
		ours := howdah(t).Command(t.Context(), noCluster, strings.Fields(lineIn("howdah", i))...)
		said, _ := ours.CombinedOutput()
		if code := ours.ProcessState.ExitCode(); code != codes[i] {
			t.Errorf("%s: exit code %d, and Apache's is %d: %s", line, code, codes[i], said)
		}
		if err := tooltest.Differ(f.Read(fmt.Sprint(dir, "/howdah", i)), withoutChecksumFiles(f.Read(fmt.Sprint(dir, "/apache", i)))); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

// A migration has Apache HDFS on one side and Howdah on the other.
type migration struct {
	tooltest.Files
	t           *testing.T
	apache, new *harness.Cluster
	old         *hdfs.Client
}

func (m migration) distcp(args ...string) *exec.Cmd {
	return howdah(m.t).Command(m.t.Context(), m.new.ConfDir, append([]string{"distcp"}, args...)...)
}

func (m migration) sums(dir string) tooltest.Tree {
	sums, err := tooltest.Sums(m.t.Context(), m.Store, dir)
	m.Check(err)
	return sums
}

func (m migration) attributes(dir string) tooltest.Tree {
	all, err := tooltest.Attributes(m.t.Context(), m.Store, dir)
	m.Check(err)
	return all
}

func TestMigration(t *testing.T) {
	long(t)
	keys := "jceks://file" + t.TempDir() + "/keys.jceks"
	mustRunApacheTools(t, t.TempDir(), "key create k -provider "+keys) // a NameNode reads them when it starts
	apache := startApache(t, harness.ApacheOptions{Settings: map[string]string{
		"hadoop.security.key.provider.path": keys, "dfs.namenode.ec.system.default.policy": "XOR-2-1-1024k",
	}})
	cluster := startHowdah(t)
	for name, test := range map[string]func(migration){"kill": resumesAfterAKill, "diff": followsApachesSnapshots, "push": leavesToApacheWhatItCannotRead} {
		t.Run(name, func(t *testing.T) {
			m := migration{Files: tooltest.New(t, nil), t: t, apache: apache, new: cluster}
			fsys, _, err := m.Resolve(apache.URI)
			check(t, err)
			m.old = storage.HDFS(fsys)
			test(m)
		})
	}
}

func mixedTree(files int) tooltest.Tree {
	random := rand.NewChaCha8([32]byte{})
	tree := tooltest.Tree{"empty": "", "none/": "", "k=é +%20/a b": "odd"}
	for i := range files {
		content := make([]byte, []int{1, 700, 5000, 200_000}[i%4]+i)
		_, _ = random.Read(content)
		tree[fmt.Sprint("d", i%7, "/e", i%3, "/f", i)] = string(content)
	}
	return tree
}

func resumesAfterAKill(m migration) {
	ctx, from, to := m.t.Context(), m.apache.URI+"/data", m.new.URI+"/data"
	m.Write(from, mixedTree(120))
	huge, err := m.old.Create(ctx, "/data/huge", hdfs.CreateOptions{BlockSize: 1 << 20, Replication: 2})
	m.Check(err)
	for i := range 100_000 {
		fmt.Fprintf(huge, "%0127d\n", i)
	}
	m.Check(huge.Close())
	acl, err := hdfs.ParseACL("user:ann:r-x,group:staff:rw-", true)
	m.Check(err)
	for name := range m.attributes(from) {
		switch name = "/data/" + name; len(name) % 3 {
		case 0:
			m.Check(m.old.ModifyACL(ctx, name, acl))
		case 1:
			m.Check(m.old.SetXAttr(ctx, name, "user.name", []byte(name)))
			m.Check(m.old.Chmod(ctx, name, 0o510|fs.ModeSticky))
		}
		m.Check(m.old.Chown(ctx, name, fmt.Sprint("user", len(name)), fmt.Sprint("group", len(name)%2)))
	}

	killed := m.distcp("-p", "-m", "2", "-bandwidth", "2", "-blocksperchunk", "1", from, "/data")
	m.Check(killed.Start())
	for giveUp := time.Now().Add(2 * time.Minute); time.Now().Before(giveUp); time.Sleep(20 * time.Millisecond) {
		if chunks, _ := m.Glob(ctx, to+"/.distcp.*.*.[0-9]"); len(chunks) > 1 {
			break
		}
	}
	m.Check(killed.Process.Kill())
	if _, err := m.Stat(ctx, to+"/huge"); killed.Wait() == nil || err == nil {
		m.t.Fatal("the copy ended before it was killed")
	}
	report := output(m.t, m.distcp("-p", "-blocksperchunk", "1", from, "/data"))
	m.t.Log(report)
	m.Check(tooltest.Differ(m.attributes(to), m.attributes(from)))
	m.Check(tooltest.Differ(m.sums(to), m.sums(from)))
	if report := output(m.t, m.distcp("-update", "-delete", from, "/data")); !strings.HasPrefix(report, "Copied 0 files (0 bytes), skipped 123, deleted 0") {
		m.t.Errorf("with nothing left to do: %s", report)
	}
	// Back again, in chunks, to blocks of another size.
	output(m.t, m.distcp("-D", "dfs.blocksize=2m", "-blocksperchunk", "2", "/data/huge", m.apache.URI+"/back/huge"))
	if got, want := m.sums(m.apache.URI + "/back")["huge"], m.sums(from)["huge"]; got != want {
		m.t.Errorf("the file came back as %s, want %s", got, want)
	}
	// And all of it, by the steps of docs/migration.md.
	back := m.apache.URI + "/returned"
	output(m.t, m.distcp("-p", "/data", back))
	m.Check(m.RemoveAll(ctx, to+"/d0"))
	m.Write(to, tooltest.Tree{"late": "written meanwhile"})
	output(m.t, m.distcp("-update", "-delete", "-p", "-updateRoot", "/data", back))
	m.Check(tooltest.Differ(m.attributes(back), m.attributes(to)))
	m.Check(tooltest.Differ(m.sums(back), m.sums(to)))
}

func followsApachesSnapshots(m migration) {
	ctx, from, to := m.t.Context(), m.apache.URI+"/live", m.new.URI+"/live"
	snapshot := func(dir, name string) {
		fsys, p, err := m.Resolve(dir)
		m.Check(err)
		m.Check(storage.HDFS(fsys).AllowSnapshots(ctx, p.Name))
		_, err = storage.HDFS(fsys).CreateSnapshot(ctx, p.Name, name)
		m.Check(err)
	}
	m.Write(from, tooltest.Tree{"a/in/1": "1", "b/2": "2", "gone/kept": "3", "gone/4": "4", "same": "5", "changed": "6"})
	snapshot(from, "1")
	output(m.t, m.distcp(from+"/.snapshot/1", to))
	snapshot(to, "1")
	m.Write(from, tooltest.Tree{"a/in/new": "7", "fresh/": "", "changed": "8"})
	for _, move := range [][2]string{{"a", "x"}, {"b", "a"}, {"x", "b"}, {"gone/kept", "fresh/kept"}, {"b/in", "a/in"}} {
		m.Check(m.Rename(ctx, from+"/"+move[0], from+"/"+move[1]))
	}
	m.Check(m.RemoveAll(ctx, from+"/gone"))
	snapshot(from, "2")
	m.t.Log(output(m.t, m.distcp("-update", "-diff", "1", "2", from, to)))
	m.Expect(to, m.Read(from))
}

func leavesToApacheWhatItCannotRead(m migration) {
	local, from, to := m.t.TempDir(), m.apache.URI+"/mixed", m.new.URI+"/mixed"
	content := strings.Repeat("0123456789", 250_000)
	m.Write(local, tooltest.Tree{"file": content})
	m.Write(from, tooltest.Tree{"plain": "1", "striped/": "", "secret/": ""})
	mustRunApacheTools(m.t, m.apache.ConfDir, "ec -setPolicy -path /mixed/striped", "crypto -createZone -keyName k -path /mixed/secret",
		"fs -put "+local+"/file /mixed/striped", "fs -put "+local+"/file /mixed/secret", "fs -setfacl -m user:ann:r-- /mixed/secret/file")

	report, err := m.distcp("-dryrun", from, to).Output()
	if want := fmt.Sprintf("cannot read\t%s/secret/file\tencrypted\ncannot read\t%[1]s/striped/file\terasure-coded\nWould copy 1 file", from); err == nil || !strings.HasPrefix(string(report), want) {
		m.t.Errorf("the dry run gave %q, %v", report, err)
	}
	output(m.t, m.distcp("-i", from, to))
	// Without -skipcrccheck, Apache compares its checksum of a plain file with Howdah's.
	m.Write(from+"-plain", tooltest.Tree{"d/file": content})
	mustRunApacheTools(m.t, m.apache.ConfDir, "distcp -update -skipcrccheck -pugpaxt "+from+" "+to, "distcp -prbugpcaxt "+from+"-plain "+to+"-plain")
	m.Check(tooltest.Differ(m.attributes(to+"-plain"), m.attributes(from+"-plain")))
	m.Expect(to+"-plain", tooltest.Tree{"d/file": content})
	m.Expect(to, tooltest.Tree{"plain": "1", "striped/file": content, "secret/file": content, "secret/.Trash/": ""})
	if has := m.attributes(to)["secret/file"]; !strings.Contains(has, "user:ann:r--") {
		m.t.Errorf("the file that was pushed has %s", has)
	}
	output(m.t, m.distcp("-update", "-delete", from, to))
}

// The keys are in the command's environment alone, so tasks must borrow them.
func TestDistcpToS3AndBack(t *testing.T) {
	t.Parallel()
	s3, err := harness.StartS3(t.Context())
	check(t, err)
	defer func() { check(t, s3.Stop()) }()
	m := migration{Files: tooltest.New(t, nil), t: t, new: startHowdah(t)}
	keys := []string{"AWS_ACCESS_KEY_ID=" + s3.Settings[conf.S3AccessKey.Name], "AWS_SECRET_ACCESS_KEY=" + s3.Settings[conf.S3SecretKey.Name]}
	open := harness.ObjectStore{Settings: maps.Clone(s3.Settings)}
	delete(open.Settings, conf.S3AccessKey.Name)
	delete(open.Settings, conf.S3SecretKey.Name)
	distcp := func(args ...string) string {
		command := m.distcp(append(open.Flags(), args...)...)
		command.Env = append(command.Env, keys...)
		return output(t, command)
	}
	tree, from := mixedTree(60), m.new.URI+"/backed-up"
	tree["large"] = strings.Repeat("large", 5_000_000)
	m.Write(from, tree)
	distcp(from, s3.URI+"/backup")
	tree["d0/e0/f0"], tree["added"] = "?", "new"
	delete(tree, "d1/e1/f1")
	m.Check(m.Remove(m.t.Context(), from+"/d1/e1/f1"))
	m.Write(from, tooltest.Tree{"d0/e0/f0": "?", "added": "new"})
	if report := distcp("-update", "-delete", from, s3.URI+"/backup"); !strings.HasPrefix(report, "Copied 2 files (4 bytes), skipped 61, deleted 1") {
		m.t.Errorf("the second backup: %s", report)
	}
	distcp("-D", "dfs.blocksize=4m", "-blocksperchunk", "2", s3.URI+"/backup", "/restored")
	m.Expect(m.new.URI+"/restored", tree)
}
