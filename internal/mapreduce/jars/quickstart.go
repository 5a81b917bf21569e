package jars

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Most of a short task's time goes into loading Hadoop's classes. A JVM can map them instead, parsed and
// verified, from a class data archive. One is published with the jars, and is used where the JDK is the same.

var (
	// classList is what -XX:DumpLoadedClassList gives for the master, a map and a reduce of a
	// word count, without ids or repeats. A class that it lacks is loaded as usual.
	//go:embed classes.gz
	classList []byte
	//go:embed quick-start.sh
	quickStartScript string
)

// quickStartOptions stands among a container's JVM options, where its shell replaces it. It is nothing without the script.
const quickStartOptions = "$(. " + link + "/quick-start.sh 2>/dev/null)"

// QuickCompiler halves the work of starting a JVM. It suits those that then mostly wait: a job's client and its master.
const QuickCompiler = "-XX:TieredStopAtLevel=1"

// FindJava returns the java of JAVA_HOME, or else of PATH.
func FindJava() (string, error) {
	java := "java"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		java = filepath.Join(home, "bin", "java")
	}
	return exec.LookPath(java)
}

// QuickStart returns a folder with the class data archive for this machine's JDK, and what
// goes with it. It makes that, which takes some seconds, in the set's folder, once for each JDK.
func (s Set) QuickStart(ctx context.Context, dir string) (string, error) {
	java, err := FindJava()
	if err == nil {
		java, err = filepath.EvalSymlinks(java)
	}
	if err != nil {
		return "", err
	}
	release, err := os.ReadFile(filepath.Join(java, "..", "..", "release"))
	if err != nil {
		return "", err
	}
	var paths []string
	for _, jar := range s.Jars {
		paths = append(paths, link+"/"+jar.name()) // the archive records them, so they are as containers see them
	}
	classPath := strings.Join(paths, ":")
	script := strings.NewReplacer("@LINK@", link, "@JARS@", classPath).Replace(quickStartScript)
	made := filepath.Join(dir, fmt.Sprintf("quick-start-%.4x", sha256.Sum256(fmt.Append(nil, release, script, classList))))
	return made, makeOnce(made, func(draft string) error {
		if err := dumpClasses(ctx, java, dir, classPath, filepath.Join(draft, "classes.jsa")); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(draft, "release"), release, 0o644); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(draft, "quick-start.sh"), []byte(script), 0o644)
	})
}

func dumpClasses(ctx context.Context, java, jarsDir, classPath, archive string) error {
	work, err := os.MkdirTemp("", "howdah-classes-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.Symlink(jarsDir, filepath.Join(work, link)); err != nil {
		return err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(classList))
	if err != nil {
		return err
	}
	classes, err := io.ReadAll(unzipped)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(work, "classes"), classes, 0o644); err != nil {
		return err
	}
	dump := exec.CommandContext(ctx, java, "-Xshare:dump", "-XX:SharedClassListFile=classes", "-XX:SharedArchiveFile="+archive, "-cp", classPath)
	dump.Dir = work
	if said, err := dump.CombinedOutput(); err != nil {
		return fmt.Errorf("%s -Xshare:dump: %w: %s", java, err, said[max(0, len(said)-300):])
	}
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync() // a JVM does not check what it maps
}
