package mapreduce

import "testing"

func TestIDsReadBackAsHadoopWritesThem(t *testing.T) {
	const text = "attempt_1700000000000_0012_r_000345_1001"
	id, err := ParseAttemptID(text)
	if err != nil || id.String() != text || AttemptIDFrom(id.Proto()) != id {
		t.Errorf("%s became %v, %v", text, id, err)
	}
	if got := id.Task.String() + " " + id.Task.Job.String(); got != "task_1700000000000_0012_r_000345 job_1700000000000_0012" {
		t.Errorf("its task and job are %s", got)
	}
	for _, bad := range []string{"", "attempt_1_1_x_1_1", "attempt_1_1_m_1", "attempt_1_1_m_1_1/..", "attempt_1_1_m_99999999999_0", text + "\n"} {
		if id, err := ParseAttemptID(bad); err == nil {
			t.Errorf("%q became %v", bad, id)
		}
	}
}

func FuzzParseAttemptID(f *testing.F) {
	f.Add("attempt_1700000000000_0001_m_000000_0")
	f.Fuzz(func(t *testing.T, text string) {
		id, err := ParseAttemptID(text)
		if err != nil {
			return
		}
		if task, err := ParseTaskID(id.Task.String()); err != nil || task != id.Task {
			t.Errorf("%v became %v, %v", id.Task, task, err)
		}
	})
}
