package history

import (
	"fmt"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/mapreduce"
	pb "github.com/howdah-dev/howdah/internal/proto/mapreducepb"
)

// File makes a history file, with a schema that has just the fields that the tests use. Each event
// is a type and then fields in JSON. The files that Hadoop writes are read by the tests in compat/.
func File(events ...string) []byte {
	schema := `{"type":"record","name":"E","fields":[{"name":"type","type":"string"},{"name":"event","type":{"type":"record","name":"D","fields":[`
	for _, name := range []string{"jobName", "taskid", "attemptId", "successfulAttemptId", "error"} {
		schema += `{"name":"` + name + `","type":"string","default":""},`
	}
	file := jsonEncoding + "\n" + schema + `{"name":"finishTime","type":"long","default":0}]}}]}` + "\n"
	for _, event := range events {
		kind, fields, _ := strings.Cut(event, " ")
		file += fmt.Sprintf(`{"type":%q,"event":{%s}}`+"\n\n", kind, fields)
	}
	return []byte(file)
}

const taskFields = `"taskid":"task_7_0001_m_000000",`

var lostOutput = File(
	`MAP_ATTEMPT_FINISHED `+taskFields+`"attemptId":"attempt_7_0001_m_000000_1","finishTime":10`,
	`TASK_FINISHED `+taskFields+`"successfulAttemptId":"attempt_7_0001_m_000000_1"`,
	`MAP_ATTEMPT_FAILED `+taskFields+`"attemptId":"attempt_7_0001_m_000000_1","finishTime":20,"error":"lost"`,
	`MAP_ATTEMPT_STARTED `+taskFields+`"attemptId":"attempt_7_0001_m_000000_0"`,
	`JOB_KILLED "finishTime":30`,
)

func TestAMapWhoseOutputIsLostHasNotSucceeded(t *testing.T) {
	id := mapreduce.JobID{Cluster: 7, Serial: 1}
	r, err := replay(id, lostOutput)
	if err != nil {
		t.Fatal(err)
	}
	task := r.tasks[mapreduce.TaskID{Job: id, Type: pb.TaskType_MAP}].fullReport()
	got := fmt.Sprint(r.report.GetJobState(), task.GetTaskState(), task.SuccessfulAttempt, task.Diagnostics)
	for _, event := range r.completions {
		got += fmt.Sprint(" ", event.AttemptId.GetId(), event.GetStatus())
	}
	if want := "J_KILLED TS_KILLED <nil> [lost] 1 TACE_FAILED 0 TACE_KILLED"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestDamagedFilesAreRefused(t *testing.T) {
	for name, file := range map[string]string{
		"empty":           "",
		"without its end": string(File(`JOB_SUBMITTED "jobName":"x"`)),
		"cut short":       string(lostOutput[:len(lostOutput)-5]),
		"of empty events": binaryEncoding + "\n" + `{"type":"record","name":"E","fields":[]}` + "\nx",
		"nested without end": binaryEncoding + "\n" + `{"type":"record","name":"E","fields":[{"name":"e","type":["null","E"]}]}` + "\n" +
			strings.Repeat("\x02", maxEventBytes),
	} {
		if _, err := replay(mapreduce.JobID{}, []byte(file)); err == nil {
			t.Errorf("a file %s was read", name)
		}
	}
}

func TestAFileOfTooManyEventsIsRefused(t *testing.T) {
	schema := `{"type":"record","name":"E","fields":[{"name":"type","type":"string"}]}`
	_, err := replay(mapreduce.JobID{}, []byte(binaryEncoding+"\n"+schema+"\n"+strings.Repeat("\x00", maxEvents+1)))
	if err == nil || !strings.Contains(err.Error(), "more than 1000000 events") {
		t.Errorf("got %v", err)
	}
}

func FuzzReplay(f *testing.F) {
	f.Add(lostOutput)
	f.Fuzz(func(t *testing.T, file []byte) {
		if r, err := replay(mapreduce.JobID{}, file); err == nil && len(r.completions) != len(r.attempts) {
			t.Errorf("%d attempts have %d completions", len(r.attempts), len(r.completions))
		}
	})
}
