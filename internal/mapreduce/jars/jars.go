// Package jars installs Apache Hadoop's jars, which Java jobs need and Howdah does not contain.
//
// Each jar is named in jars.sum with its SHA-256, and is checked against that wherever
// it comes from. A user keeps one copy in their cache folder, for the client's JVM.
// A cluster keeps one archive on HDFS, which each worker unpacks once for all users.
// Both are named after the list, and appear whole or not at all.
package jars

import (
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/howdah-dev/howdah/internal/conf"
)

// Version is the release of Apache Hadoop that the jars are from.
const Version = "3.5.0"

var (
	//go:embed jars.sum
	list string
	//go:embed log4j.properties
	logSettings []byte
)

// maxJarBytes stops a download that has no end.
const maxJarBytes = 64 << 20

// A Jar is one file of a Maven repository.
type Jar struct{ Path, SHA256 string }

func (j Jar) name() string { return path.Base(j.Path) }

// A Set is jars that are installed together.
type Set struct {
	Name string // differs for any other jars
	Jars []Jar
}

// Hadoop returns the jars of Hadoop's clients and of MapReduce.
var Hadoop = sync.OnceValue(func() Set {
	var set Set
	digest := sha256.New()
	for line := range strings.Lines(list) {
		if fields := strings.Fields(line); fields[0] != "#" {
			set.Jars = append(set.Jars, Jar{fields[1], fields[0]})
			digest.Write([]byte(line))
		}
	}
	set.Name = fmt.Sprintf("hadoop-%s-%x", Version, digest.Sum(nil)[:4])
	return set
})

// link is the archive's name in a container's folder.
const link = "hadoop-jars"

// Settings are those with which Java clients give their containers the published jars.
func Settings() map[string]string {
	const taskOptions = "-Djava.net.preferIPv4Stack=true -Dhadoop.metrics.log.level=WARN " + quickStartOptions // after Hadoop's default
	return map[string]string{
		conf.FrameworkPath.Name:                    Hadoop().Archive() + "#" + link,
		"mapreduce.application.classpath":          "$HADOOP_CONF_DIR,$PWD/" + link + "/*",
		"yarn.app.mapreduce.am.admin-command-opts": QuickCompiler + " " + quickStartOptions,
		"mapreduce.admin.map.child.java.opts":      taskOptions,
		"mapreduce.admin.reduce.child.java.opts":   taskOptions,
		// Reducers' JVMs start beside the first maps, in whatever room those leave.
		"mapreduce.job.reduce.slowstart.completedmaps": "0",
	}
}

// Archive is where a cluster keeps the set.
func (s Set) Archive() string { return "/howdah/jars/" + s.Name + ".tar" }

// Dir is where this user keeps the set, whether or not it is there yet.
func (s Set) Dir() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "howdah", s.Name), err
}

// install returns the set's folder, after having fill make it if there is none.
func (s Set) install(fill func(dir string) error) (string, error) {
	dir, err := s.Dir()
	if err != nil {
		return "", err
	}
	return dir, makeOnce(dir, func(draft string) error {
		if err := fill(draft); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(draft, "log4j.properties"), logSettings, 0o644)
	})
}

// makeOnce makes a folder, whole or not at all, unless it exists.
func makeOnce(dir string, fill func(draft string) error) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), filepath.Base(dir)+".partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := fill(draft); err != nil {
		return err
	}
	if err := os.Rename(draft, dir); !errors.Is(err, fs.ErrExist) { // or another process was quicker
		return err
	}
	return nil
}

// save puts the jar in dir.
func (j Jar) save(dir string, from io.Reader) error {
	file, err := os.Create(filepath.Join(dir, j.name()))
	if err != nil {
		return err
	}
	return errors.Join(j.copy(file, from), file.Sync(), file.Close())
}

// copy fails if what it has copied is not the jar.
func (j Jar) copy(to io.Writer, from io.Reader) error {
	digest := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, digest), io.LimitReader(from, maxJarBytes)); err != nil {
		return err
	}
	if got := hex.EncodeToString(digest.Sum(nil)); got != j.SHA256 {
		return fmt.Errorf("%s is not the jar that was released: its SHA-256 is %s, not %s", j.name(), got, j.SHA256)
	}
	return nil
}
