package workflow

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	pb "github.com/howdah-dev/howdah/internal/proto/workflowpb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

const oneStep = "name: w\nsteps:\n  a:\n    "

var mistakes = map[string]string{
	"":                                   "line 1: the file is empty",
	"name: w":                            "line 1: a workflow needs a name and steps",
	"name: w\nsteps: {}":                 "line 1: a workflow needs a name and steps",
	"name: ../w":                         `line 1: "../w" cannot be a name`,
	"name: w\nshedule: x":                `line 2: unknown key "shedule"`,
	"name: w\nname: v":                   `line 2: "name" is already given on line 1`,
	"name: w\nsteps: [a]":                "line 2: expected keys with values",
	"name: w\n\tsteps:":                  "line 2: ",
	"name: w\n---\nname: v":              "line 2: a second document",
	"name: &n w\nschedule: *n":           "line 2: aliases such as *n",
	"name: w\ntimezone: Mars/Olympus":    `line 2: "Mars/Olympus" is no time zone`,
	"name: w\ntimezone: Local":           `line 2: "Local" is no time zone`,
	"name: w\npath: s3a://b/x":           `line 2: "s3a://b/x" is not a path on this cluster`,
	"name: w\npath: /d/${day}":           "line 2: ",
	"name: w\nconcurrency: 0":            `line 2: "0" is not a number from 1 to 16`,
	"name: w\nparameters:\n  bucket:":    "line 3: the parameter bucket has no value",
	"name: w\nparameters:\n  PATH: x":    `line 3: "PATH" cannot be a parameter's name`,
	"name: w\nparameters:\n  day: x":     "line 3: ${day} is given by Howdah",
	"name: w\nparameters:\n  x: \"\\0\"": "line 3: a value cannot hold a zero byte",

	oneStep + "shell: x\nschedule: 0 25 * * *":          "line 5: end of range (25) above maximum",
	oneStep + "shell: x\nschedule: 0 0 30 2 *":          "line 5: \"0 0 30 2 *\" names no day that exists",
	oneStep + "shell: x\nschedule: TZ=UTC":              "line 5: ",
	oneStep + "shell: x\nschedule: '@every 1s'":         "line 5: ",
	oneStep + "shell: x\nschedule: '@daily'\npath: /a":  "line 5: a workflow has a schedule or a path",
	oneStep + "shell: x\ndefaults: {needs: a}":          `line 5: unknown key "needs"`,
	oneStep + "retries: 1":                              "line 3: the step a does nothing",
	oneStep + "hive: x":                                 `line 4: unknown key "hive"`,
	oneStep + "job: []":                                 "line 4: job is empty",
	oneStep + "job: [[x]]":                              "line 4: expected one value",
	oneStep + "shell: x\n    sql: y":                    "line 5: the step a has both shell and sql",
	oneStep + "shell: x\n    timeout: soon":             `line 5: "soon" is not a time`,
	oneStep + "shell: x\n    memory: 512":               `line 5: "512" is not a size from 64m`,
	oneStep + "shell: x\n    needs: b":                  "line 5: a needs b, but there is no such step",
	oneStep + "shell: x\n    needs: a":                  "line 5: the steps form a cycle: a needs a",
	oneStep + "shell: x\n  a:\n    shell: y":            `line 5: "a" is already given on line 3`,
	oneStep + "fs: -mkdir 'a b'":                        "line 4: this is split at white space",
	oneStep + "fs:\n      - -ls\n      - ${dir}":        `line 6: there is no parameter "dir"`,
	oneStep + "fs: -ls ${day":                           "line 4: ${ is not closed",
	oneStep + "fs: -ls ${path}":                         "line 4: ${path} is only for a workflow that has a path",
	oneStep + "sql: |\n      SELECT\n      '${nobody}'": `line 6: there is no parameter "nobody"`,

	oneStep + "streaming: [-mapper, 'grep ${day}']":                                       "line 3: in the step a, ${day} would become part of a command",
	oneStep + "shell: x\n    settings: {fs.s3a.secret.key: s}":                            "line 5: fs.s3a.secret.key is a secret",
	oneStep + "shell: x\n    settings: {dfs.replication: many}":                           "line 3: in the step a, ",
	oneStep + "shell: x\n    needs: b\n  b: {shell: x, needs: c}\n  c: {fs: x, needs: b}": "line 7: the steps form a cycle: b needs c needs b",
}

func TestMistakesAreRefusedWithTheirLine(t *testing.T) {
	for source, want := range mistakes {
		if _, err := Parse([]byte(source), nil); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: %v; want %s", source, err, want)
		}
	}
}

func TestLimitsOfAFile(t *testing.T) {
	steps := func(count int) (source string) {
		for i := range count { // each needs all before it, which has 2^count paths
			source += fmt.Sprintf("  s%d: {shell: x, needs: [", i)
			for need := range i {
				source += fmt.Sprintf("s%d,", need)
			}
			source += "]}\n"
		}
		return "name: w\nsteps:\n" + source
	}
	parse(t, steps(maxSteps), nil)
	for want, source := range map[string]string{
		"can have 100 steps":       steps(maxSteps + 1),
		"at most 65536 bytes":      strings.Repeat("#", MaxFileBytes+1),
		"bytes of UTF-8":           "name: \xff",
		"with its defaults":        steps(20) + "defaults: {queue: " + strings.Repeat("q", 20_000) + "}",
		"the parameters have 5001": oneStep + "shell: x\nparameters: {p: " + strings.Repeat("v", 5000) + "}",
		"max depth":                strings.Repeat("[", 60_000),
	} {
		if _, err := Parse([]byte(source), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v; want %s", err, want)
		}
	}
}

func parse(t testing.TB, source string, parameters map[string]string) *pb.Definition {
	t.Helper()
	d, err := Parse([]byte(source), parameters)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestEachKindOfStepBecomesItsCommand(t *testing.T) {
	const hostile = `a b'; $(rm x) "${day}"`
	d := parse(t, `
name: w
timezone: Asia/Tokyo
path: /in/*/_SUCCESS
parameters: {p: , n: 010}
defaults: {files: /lib/a, queue: night, settings: {x.y: '${n}'}}
steps:
  job: {job: '/apps/count ${p} ${folder} $${p}', needs: jar, files: /lib/b}
  jar: {jar: [/apps/a.jar, Main, '${yesterday}', '${day}T${hour}', '${time}']}
  streaming: {streaming: [-mapper, m.py, -cmdenv, 'P=${p}']}
  spark: {spark: 'a.py ${match}'}
  fs: {fs: '-rm -r /out/${run}/*'}
  shell: {shell: 'echo "${p}"'}
  sql: {sql: "SET hivevar:own=1; SELECT ${own}, '${p}', ${hiveconf:a.b} /* ${old} */ -- ${older}"}
`, map[string]string{"p": hostile})
	run := &pb.Run{Number: 7, Path: "/in/x/_SUCCESS", TimeMs: time.Date(2026, 2, 28, 20, 0, 0, 0, time.UTC).UnixMilli()}
	want := [][]string{
		{"howdah", "jar", "./a.jar", "Main", "2026-02-28", "2026-03-01T05", "2026-03-01T05:00:00+09:00"},
		{"howdah", "run", "./count", hostile, "/in/x", "${p}"},
		{"howdah", "streaming", "-mapper", "m.py", "-cmdenv", "P=" + hostile},
		{"spark-submit", "--master", "yarn", "--conf", "spark.yarn.tags=errand-application_1_0002", "--queue", "night", "a.py", "x"},
		{"howdah", "fs", "-rm", "-r", "/out/7/*"},
		{"bash", "-euo", "pipefail", "-c", "--", `echo "${p}"`, "shell"},
	}
	for i, s := range d.Steps {
		c, err := commandOf(d, s, run, yarn.ApplicationID{Cluster: 1, Serial: 2})
		switch {
		case err != nil || c.Env["p"] != hostile || c.Settings["x.y"] != "010" || c.Queue != "night":
			t.Errorf("%s: %+v, %v", s.Name, c, err)
		case s.Kind == "sql":
			if c.Stdin != s.Args[0] || !slices.Contains(c.Args, "--hivevar=p="+hostile) {
				t.Errorf("sql: %+v", c)
			}
		case !slices.Equal(c.Args, want[i]):
			t.Errorf("%s runs %q", s.Name, c.Args)
		case s.Kind == "job" && !slices.Equal(c.Files, []string{"/lib/a", "/lib/b", "/apps/count"}):
			t.Errorf("job fetches %q", c.Files)
		}
	}
}

func TestAValueThatWouldBeMoreThanTextIsRefused(t *testing.T) {
	d := parse(t, `
name: w
path: /in/*
parameters: {dir: d, arg: a, setting: s}
steps:
  a: {fs: '-rm -r /out/${dir}'}
  b: {job: '/j ${arg}', settings: {x.y: '${setting}'}}
  c: {shell: 'hdfs dfs -rm $path'}
`, nil)
	for _, c := range []struct{ name, value, path, want string }{
		{"dir", "*", "/in/a", "read as a pattern"},
		{"dir", "{a,b}", "/in/a", "read as a pattern"},
		{"dir", "", "/in/a", "is empty"},
		{"arg", "--local", "/in/a", "read as a flag"},
		{"arg", "-inf", "/in/a", "read as a flag"},
		{"arg", "-1.5", "/in/a", ""},
		{"arg", "a\x00", "/in/a", "zero byte"},
		{"setting", "${env.HOME}", "/in/a", "read as another setting"},
		{"nonesuch", "", "/in/a", `no parameter "nonesuch"`},
		{"arg", "a", "/in/*", "rename it"},
		{"arg", "a", "/in/a b", "several arguments"},
		{"arg", "a", "/in/-r", "for a flag"},
		{"arg", "a", "/in/..", "is not one that /in/* matches"},
		{"arg", "a", "/in/_temporary", "is not one that /in/* matches"},
		{"arg", "a", "/in/a._COPYING_", "is not one that /in/* matches"},
	} {
		err := checkRun(d, &pb.Run{Path: c.path, Parameters: map[string]string{c.name: c.value}})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	example, err := os.ReadFile("../../examples/nightly/nightly.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(example)
	for source := range mistakes {
		f.Add([]byte(source))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		if d, err := Parse(source, nil); err == nil {
			run := &pb.Run{}
			adopt(run, d) // which needs the steps in order
			records.Encode(run)
		}
	})
}
