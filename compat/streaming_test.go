//go:build compat

package compat

import (
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/compat/harness"
	"github.com/howdah-dev/howdah/internal/format/seqfile"
	"github.com/howdah-dev/howdah/job"
)

const (
	byFields = "-D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator"
	toFields = "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"
)

// streamingJobs are command lines, for a shell, but for -output. Hadoop leaves the order of one key's
// values to chance, so none of these depends on it.
var streamingJobs = map[string]string{
	"word-count":  `-files words.awk,sum.awk -input text -mapper 'awk -f words.awk' -reducer 'awk -f sum.awk' -numReduceTasks 5`,
	"combiner":    `-files words.awk,sum.awk#add.awk -input text -mapper 'awk -f words.awk' -combiner 'awk -f add.awk' -reducer 'awk -f add.awk' -numReduceTasks 3`,
	"no-reducer":  `-input text -mapper cat`,
	"map-only":    `-input text/1.txt -mapper 'tr a-z A-Z' -reducer NONE`,
	"empty-parts": `-input text/1.txt -mapper 'wc -l' -reducer 'wc -c' -numReduceTasks 4`,
	"lazy":        `-input text/1.txt -mapper 'wc -l' -numReduceTasks 4 -lazyOutput`,
	"inputs":      `-input 'text/{1,2}.txt,line-ends' -input zipped.gz -mapper cat -reducer 'uniq -c' -numReduceTasks 2`,
	"secondary-sort": `-D stream.num.map.output.key.fields=3 -D mapreduce.partition.keypartitioner.options=-k1,1 ` + byFields +
		` -D 'mapreduce.partition.keycomparator.options=-k1,1 -k2,2nr -k3n' -input table -mapper cat -reducer cat -numReduceTasks 4 ` + toFields,
	"separators": `-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=4 -D map.output.key.field.separator=. ` +
		`-D mapred.text.key.partitioner.options=-k1,2 -D mapred.reduce.tasks=7 -D stream.reduce.input.field.separator=: ` +
		`-D stream.reduce.output.field.separator=. -D stream.num.reduce.output.key.fields=2 -D mapreduce.output.textoutputformat.separator=' = ' ` +
		`-input addresses -mapper cat -reducer cat ` + toFields,
	"bytes-of-fields": `-D mapreduce.map.output.key.field.separator=. -D 'mapreduce.partition.keypartitioner.options=-k2.2,3.1 -k9' ` + byFields +
		` -D 'mapreduce.partition.keycomparator.options=-r -k3.1,3.2 -k4n -k1' -input addresses -mapper cat -numReduceTasks 3 ` + toFields,
	"long-separator": `-D mapreduce.map.output.key.field.separator=:: -D mapreduce.partition.keypartitioner.options=-k2,3 ` +
		`-input addresses -mapper 'sed s/[.]/::/g' -numReduceTasks 5 ` + toFields,
	"whole-key-fields": byFields + ` -D mapreduce.partition.keycomparator.options=-r -files words.awk -input text -mapper 'awk -f words.awk' -reducer uniq -numReduceTasks 3 ` + toFields,
	"numbers":          byFields + ` -D mapreduce.partition.keycomparator.options=-n -input table -mapper 'cut -f2' -reducer 'uniq -c'`,
	"aggregate":        `-files aggregate.awk -input table -mapper 'awk -f aggregate.awk' -reducer aggregate -numReduceTasks 3`,
	"key-values": `-D mapreduce.input.keyvaluelinerecordreader.key.value.separator=. -D stream.map.input.field.separator=+ ` +
		`-inputformat org.apache.hadoop.mapred.KeyValueTextInputFormat -input addresses -mapper cat -numReduceTasks 2`,
	"n-lines": `-D mapreduce.input.lineinputformat.linespermap=700 -inputformat org.apache.hadoop.mapred.lib.NLineInputFormat -input table ` +
		`-mapper "sed -n '1p;\$p'" -reducer 'sort -n'`,
	"environment": `-D my.own-setting=7 -archives tools.tgz#kit -input text -file show.sh -cmdenv GREETING=hello -mapper show.sh -reducer 'show.sh reduce' -numReduceTasks 2`,
	"gzip": `-D mapreduce.output.fileoutputformat.compress=true -D mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.GzipCodec ` +
		`-input text -mapper cat -numReduceTasks 2`,
	"sequence-as-text": `-inputformat SequenceFileAsTextInputFormat -input pairs -mapper cat -numReduceTasks 2`,
	"sequence":         `-inputformat org.apache.hadoop.mapred.SequenceFileInputFormat -input pairs -mapper cat -numReduceTasks 2`,
	"to-sequence": `-D mapreduce.output.fileoutputformat.compress=true -outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat ` +
		`-input addresses -mapper cat -reducer cat -numReduceTasks 2`,
	"any-exit": `-D stream.non.zero.exit.is.failure=false -input text -mapper 'grep nothing-has-this' -reducer cat`,
}

var streamingPairs = job.Define(func() job.Pairs[float64, []byte] {
	type pair = job.Pair[float64, []byte]
	return job.Values(pair{Key: 1e10, Value: []byte("a b")}, pair{Key: -0.5, Value: []byte("é")}).Format(job.SequenceFile[float64, []byte]())
})

// streamingFiles are the jobs' scripts and input.
func streamingFiles() map[string]string {
	random := rand.New(rand.NewPCG(1, 2))
	lines := func(count int, line func(i int) string) (text string) {
		for i := range count {
			text += line(i) + "\n"
		}
		return text
	}
	words := []string{"a", "A", "ab", "b", "né", "日本語", "😀", "\xff\x80", "x\x01", "zebra", "0", "-"}
	sentence := func(int) (line string) {
		for range random.IntN(6) {
			line += words[random.IntN(len(words))] + strings.Repeat("s", random.IntN(4)) + " "
		}
		return line
	}
	var zipped strings.Builder
	for _, member := range []string{"first member\n", "second member\n"} {
		w := gzip.NewWriter(&zipped)
		_, _ = w.Write([]byte(member)) // into memory
		_ = w.Close()
	}
	return map[string]string{
		"text/1.txt": lines(3000, sentence), "text/2.txt": lines(500, sentence), "text/_hidden": "not read\n",
		"line-ends": "\xef\xbb\xbfmarked\r\nlone\rreturn\n\n\r\nno end", "zipped.gz": zipped.String(),
		"table": lines(2000, func(i int) string {
			return fmt.Sprintf("%s\t%v\t%d\tv%d", words[random.IntN(7)], float64(random.IntN(4000)-2000)/8, i, random.IntN(9))
		}),
		"addresses": lines(2000, func(i int) string {
			return fmt.Sprintf("%d.%d.%d.%d.host.%d", random.IntN(12), random.IntN(200), random.IntN(120), i, i)
		}),
		"words.awk": `{ for (i = 1; i <= NF; i++) print $i "\t1" }`,
		"sum.awk":   `NR > 1 && $1 "" != word { print word "\t" n; n = 0 } { word = $1 ""; n += $2 } END { if (NR) print word "\t" n }`,
		"aggregate.awk": `{ print "LongValueSum:sum " $1 "\t" $3; print "LongValueMax:max " $1 "\t" $3; print "LongValueMin:min " $1 "\t" $3
			print "DoubleValueSum:" $1 "\t" $2; print "DoubleValueSum:large\t" $3 "e4"; print "StringValueMax:last\t" $1; print "StringValueMin:first\t" $1
			print "UniqValueCount:kinds\t" $4; print "ValueHistogram:spread " $1 "\t" $4 }`,
		"kit/note": "from the archive",
		"show.sh": `echo "reporter:counter:shown,$mapreduce_task_ismap,1" >&2; echo reporter:status:fine >&2
			if [ "$1" ]; then cat; echo "$mapreduce_task_partition of $mapreduce_job_reduces"; else cat >/dev/null
			echo "${map_input_file##*/} $mapreduce_map_input_start $mapreduce_map_input_length $GREETING $my_own_setting $(cat kit/note)"; fi`,
	}
}

// TestStreamingMatchesApache runs each job on Apache's local job runner, and on a Howdah cluster.
func TestStreamingMatchesApache(t *testing.T) {
	t.Parallel()
	s := newSession(t, startHowdah(t))
	for name, text := range streamingFiles() {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(s.dir, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o644))
	}
	check(t, streamingPairs().Save(t.Context(), filepath.Join(s.dir, "pairs")))
	s.run(`tar czf tools.tgz -C kit note; rm -r kit; hadoop fs -mkdir -p .; hadoop fs -put pairs text line-ends zipped.gz table addresses .; mkdir apache`)

	var script []string // for Apache: every job's arguments, each job ending with a semicolon
	for name, flags := range streamingJobs {
		args := strings.Split(s.run(`printf '%s\0' `+flags+" -output apache/"+name+" ';'"), "\x00")
		script = slices.Concat(script, args[:len(args)-1])
	}
	apache := java(t).With(tools(t).Streaming).Command(t.Context(), t.TempDir(), "StreamJobs", script...)
	apache.Dir = s.dir
	output(t, apache)

	for name, flags := range streamingJobs {
		t.Run(name, func(t *testing.T) {
			s := session{t, s.cluster, s.dir}
			log := s.log(0, "JAVA_HOME=none hadoop jar hadoop-streaming-3.5.0.jar "+flags+" -output /"+name)
			want, got := unzipped(t, os.DirFS(s.dir), "apache/"+name), unzipped(t, files(t, s.cluster), name)
			if len(want) == 0 {
				t.Error("Apache wrote no part file")
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-Apache's +ours):\n%.3000s", diff)
			}
			if name == "environment" {
				expectText(t, log, "\tshown\n\t\tfalse=2\n\t\ttrue=2\n")
			}
		})
	}
}

// unzipped is parts, with compressed ones read through: no two compressors give the same bytes.
func unzipped(t *testing.T, fsys fs.FS, dir string) map[string]string {
	all := parts(t, fsys, dir)
	for name, data := range all {
		if strings.HasSuffix(name, ".gz") {
			r, err := gzip.NewReader(strings.NewReader(data))
			check(t, err)
			text, err := io.ReadAll(r)
			check(t, err)
			all[name] = string(text)
		} else if strings.HasPrefix(data, seqfile.Magic) { // whose sync marker is random
			header := data[:strings.Index(data, "\x00\x00\x00\x00")]
			all[name] = header + fromSequenceFile(t, data)
		}
	}
	return all
}

func TestMRJob(t *testing.T) {
	t.Parallel()
	s := newSession(t, startHowdah(t))
	check(t, os.WriteFile(filepath.Join(s.dir, "text"), []byte("one two\nthree two\nfour three three\n"), 0o644))
	environment, err := harness.InstallPython(t.Context(), "compat/mrjob")
	check(t, err)
	interpreter := environment.Command(t.Context())
	log := s.log(0, `"$1" "$2"/use_mrjob.py -r hadoop --python-bin "$1" --no-bootstrap-mrjob --no-conf text >found`, interpreter.Path, interpreter.Dir)
	expectText(t, log, "words\n\t\tseen=7\n")
	if diff := cmp.Diff("3\t\"three\"\n2\t\"two\"\n1\t\"four\"\n1\t\"one\"\n", s.run("cat found")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// TestTeraProgramsMatchApache runs Apache's on its local job runner, with their files on Howdah.
func TestTeraProgramsMatchApache(t *testing.T) {
	t.Parallel()
	s := newSession(t, startHowdah(t))
	apache := func(program string, args ...string) {
		flags := []string{program, "-D", "mapreduce.framework.name=local", "-D", "mapreduce.application.framework.path=", "-D", "hadoop.tmp.dir=" + s.dir}
		output(t, java(t).With(tools(t).Examples).Command(t.Context(), s.cluster.ConfDir, harness.Examples, append(flags, args...)...))
	}
	apache("teragen", "100001", "/their-rows")
	s.run(`howdah example teragen -D mapreduce.job.maps=3 100001 /rows
		howdah example terasort -D mapreduce.job.reduces=4 /their-rows /sorted
		howdah example teravalidate /sorted /report
		howdah example teravalidate -D mapreduce.input.fileinputformat.split.maxsize=1m /rows /misorder`)
	// The local job runner writes one file. TestApacheExamples compares several.
	if s.run("hadoop fs -cat '/rows/part-*'") != s.run("hadoop fs -cat /their-rows/part-m-00000") {
		t.Error("our rows differ from Apache's")
	}

	apache("teravalidate", "/sorted", "/their-report")
	apache("teravalidate", "/rows", "/their-misorder")
	theirs := parts(t, files(t, s.cluster), "their-misorder")["part-r-00000"]
	if !slices.Equal(sortedLines(theirs), sortedLines(parts(t, files(t, s.cluster), "misorder")["part-r-00000"])) {
		t.Error("our report on rows that are not sorted differs from Apache's")
	}
	// Apache finds no fault in our sort, and the checksum of the rows that went in.
	checksum, _, _ := strings.Cut(theirs, "\n")
	s.expectParts("their-report", checksum+"\n")
	s.expectParts("report", checksum+"\n")
	if sorted := parts(t, files(t, s.cluster), "sorted"); len(sorted) != 4 {
		t.Errorf("the sort has %d parts", len(sorted))
	}
}
