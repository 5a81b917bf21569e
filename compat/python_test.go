//go:build compat

package compat

import (
	"context"
	"io/fs"
	"os/exec"
	"sync"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/hdfs"
)

var installPython = sync.OnceValues(func() (*harness.Python, error) {
	return harness.InstallPython(context.Background(), "compat/python")
})

// python runs the interpreter in python/.
func python(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	python, err := installPython()
	check(t, err)
	return python.Command(t.Context(), append([]string{"-B"}, args...)...)
}

// smallBlocks lets a file of a few megabytes span several.
const smallBlocks = "-Ddfs.blocksize=1048576"

// files is a cluster as our own client sees it.
func files(t *testing.T, cluster *harness.Cluster) fs.FS {
	client, err := hdfs.New(hdfs.Config{Address: cluster.URI, Settings: map[string]string{}})
	check(t, err)
	t.Cleanup(func() { client.Close() })
	return client.FS(t.Context())
}

// checkSample reads what a program stored of sample.py, since a mistake made
// alike in writing and reading would cancel out.
func checkSample(t *testing.T, cluster *harness.Cluster, folder string) {
	t.Helper()
	stored := files(t, cluster)
	data, err := fs.ReadFile(stored, folder[1:]+"/data")
	check(t, err)
	if string(data) != output(t, python(t, "-c", "import sample, sys; sys.stdout.buffer.write(sample.DATA)")) {
		t.Errorf("%s/data holds other bytes than were written", folder)
	}
	names, err := fs.ReadDir(stored, folder[1:]+"/names")
	if err != nil || len(names) == 0 {
		t.Fatalf("%s/names lists %v, %v", folder, names, err)
	}
	for _, entry := range names {
		if text, err := fs.ReadFile(stored, folder[1:]+"/names/"+entry.Name()); string(text) != entry.Name() {
			t.Errorf("the file written as %q is called %q (%v)", text, entry.Name(), err)
		}
	}
}

func TestPythonClients(t *testing.T) {
	cluster := startHowdah(t, smallBlocks)
	for program, address := range map[string]string{"use_hdfs": cluster.Web, "use_fsspec": cluster.Web, "use_hdfs_native": cluster.URI} {
		t.Run(program, func(t *testing.T) {
			output(t, python(t, program+".py", address, "/"+program))
			checkSample(t, cluster, "/"+program)
		})
	}
}

func TestSparkOverwritesPartitions(t *testing.T) {
	t.Parallel()
	cluster := startHowdah(t)
	spark := python(t, "use_spark.py", "/sales")
	spark.Env = append(spark.Env, "HADOOP_CONF_DIR="+cluster.ConfDir)
	output(t, spark)
	if left, err := fs.ReadDir(files(t, cluster), "sales"); len(left) != 2 || left[0].Name() != "_SUCCESS" || left[1].Name() != "city=Lima" {
		t.Errorf("the table holds %v (%v), want _SUCCESS and one partition", left, err)
	}
}

func TestPythonProgramsAreTyped(t *testing.T) { output(t, python(t, "-m", "mypy", ".")) }
