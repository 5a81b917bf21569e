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
	DistCp    = "org.apache.hadoop.tools.DistCp"
)

// Tools are the jars of Apache's example jobs, Hadoop Streaming, DistCp and archives.
type Tools struct{ Examples, Streaming, DistCp, Archives string }

// InstallTools installs them.
func InstallTools(ctx context.Context) (Tools, error) {
	dir, err := installJars(ctx, "tools", toolsPOM)
	jar := func(name string) string { return filepath.Join(dir, "hadoop-"+name+".jar") }
	return Tools{jar("mapreduce-examples-3.4.2"), jar("streaming-3.4.2"), jar("distcp-3.5.0"), jar("archives-3.4.2")}, err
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
