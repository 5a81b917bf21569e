//go:build compat

package compat

import (
	"encoding/json"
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

func TestApachesContractSuitesPass(t *testing.T) {
	suites, err := harness.InstallJavaSuites(t.Context(), "compat/java/contract")
	check(t, err)
	for _, scheme := range []string{"hdfs", "webhdfs"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			cluster := startHowdah(t, "-D", "dfs.namenode.fs-limits.min-block-size=0")
			var status struct{ Web string }
			check(t, json.Unmarshal([]byte(output(t, howdah(t).Control(t.Context(), cluster, "status", "--json"))), &status))
			uri := cluster.URI
			if scheme == "webhdfs" {
				uri = strings.Replace(status.Web, "http:", "webhdfs:", 1)
			}
			command := suites.Command(t.Context(), cluster.ConfDir, "RunSuites", uri)
			command.Dir = t.TempDir()
			counts := map[string]int{}
			for line := range strings.Lines(output(t, command)) {
				fields := strings.Fields(line)
				outcome, name := fields[0], fields[1]
				counts[outcome]++
				if outcome == "FAILED" && (scheme != "webhdfs" || !slices.Contains(failOverWebHDFS, name)) {
					t.Error(strings.TrimSpace(line))
				}
			}
			passed := counts["SUCCESSFUL"]
			t.Logf("%s: %d of %d passed; %d more skipped themselves", scheme, passed, passed+counts["FAILED"], counts["ABORTED"])
			if passed < 200 {
				t.Error("suites are missing")
			}
		})
	}
}
