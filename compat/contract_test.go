//go:build compat

package compat

import (
	"slices"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/compat/harness"
)

// failOverWebHDFS ask for what Apache's WebHDFS client lacks, and fail in the same way against Apache's own servers.
var failOverWebHDFS = strings.Fields(`
	LeaseRecovery.testLeaseRecovery LeaseRecovery.testLeaseRecoveryFileNotExist LeaseRecovery.testLeaseRecoveryFileOnDirectory
	MultipartUploader.testConcurrentUploads MultipartUploader.testMultipartUpload MultipartUploader.testMultipartUploadEmptyPart
	MultipartUploader.testMultipartUploadReverseOrder MultipartUploader.testMultipartUploadReverseOrderNonContiguousPartNumbers
	MultipartUploader.testSingleUpload MultipartUploader.testUploadEmptyBlock
	Open.testOpenReadDir Open.testOpenReadDirWithChild SafeMode.testSafeMode
	Seek.testNegativeSeek Seek.testSeekPastEndOfFileThenReseekAndRead Seek.testSeekReadClosedFile
	VectoredRead.testEOFRanges WrappedIO.testOpenFileOperations`)

// runSuites returns the line of each test that failed, by its name.
func runSuites(t *testing.T, cluster *harness.Cluster, uri string) (failures map[string]string) {
	t.Helper()
	suites, err := harness.InstallJavaSuites(t.Context(), "compat/java/contract")
	check(t, err)
	command := suites.Command(t.Context(), cluster.ConfDir, "RunSuites", uri)
	command.Dir = t.TempDir()
	counts, failures := map[string]int{}, map[string]string{}
	for line := range strings.Lines(output(t, command)) {
		fields := strings.Fields(line)
		outcome, name := fields[0], fields[1]
		if counts[outcome]++; outcome == "FAILED" {
			failures[name] = strings.TrimSpace(line)
		}
	}
	passed := counts["SUCCESSFUL"]
	t.Logf("%d of %d passed; %d more skipped themselves", passed, passed+counts["FAILED"], counts["ABORTED"])
	if passed < 200 {
		t.Error("suites are missing")
	}
	return failures
}

func webHDFS(cluster *harness.Cluster) string {
	return strings.Replace(cluster.Web, "http:", "webhdfs:", 1)
}

const anyBlockSize = "dfs.namenode.fs-limits.min-block-size"

func TestApachesContractSuitesPass(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"hdfs", "webhdfs"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			cluster := startHowdah(t, "-D", anyBlockSize+"=0")
			uri := cluster.URI
			if scheme == "webhdfs" {
				uri = webHDFS(cluster)
			}
			for name, line := range runSuites(t, cluster, uri) {
				if scheme != "webhdfs" || !slices.Contains(failOverWebHDFS, name) {
					t.Error(line)
				}
			}
		})
	}
}

func TestWhatMayFailOverWebHDFSFailsOnApacheToo(t *testing.T) {
	long(t)
	cluster := startApache(t, harness.ApacheOptions{Settings: map[string]string{anyBlockSize: "0"}})
	failures := runSuites(t, cluster, webHDFS(cluster))
	for _, name := range failOverWebHDFS {
		if failures[name] == "" {
			t.Errorf("%s passes on Apache, so it must on Howdah", name)
		}
	}
}
