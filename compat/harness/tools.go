package harness

import (
	"context"
	_ "embed"
	"path/filepath"
	"slices"
)

//go:embed tools.xml
var toolsPOM []byte

// The main classes of the tools.
const (
	StreamJob = "org.apache.hadoop.streaming.HadoopStreaming"
	Examples  = "org.apache.hadoop.examples.ExampleDriver"
)

// Tools are the jars of Apache's example jobs and of Hadoop Streaming.
type Tools struct{ Examples, Streaming string }

// InstallTools installs them.
func InstallTools(ctx context.Context) (Tools, error) {
	dir, err := installJars(ctx, "tools", toolsPOM)
	return Tools{filepath.Join(dir, "hadoop-mapreduce-examples-3.4.2.jar"), filepath.Join(dir, "hadoop-streaming-3.4.2.jar")}, err
}

// With returns j with more jars on its class path.
func (j *Java) With(jars ...string) *Java {
	more := *j
	more.classPath = slices.Concat(j.classPath, jars)
	return &more
}

// Programs is the jar of the programs that InstallJava compiled.
func (j *Java) Programs() string { return j.classPath[0] }

// Path finds a file or folder of this repository.
func Path(name string) (string, error) {
	repository, err := root()
	return filepath.Join(repository, name), err
}
