package yarn

import "testing"

func TestIDsReadAsHadoops(t *testing.T) {
	attempt := AttemptID{ApplicationID{1700000000000, 7}, 2}
	later := ContainerID{attempt, 3, 12}
	for got, want := range map[string]string{
		attempt.Application.String():            "application_1700000000000_0007",
		attempt.String():                        "appattempt_1700000000000_0007_000002",
		ContainerID{attempt, 0, 1}.String():     "container_1700000000000_0007_02_000001",
		ContainerIDFrom(later.Proto()).String(): "container_e03_1700000000000_0007_02_000012",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := later.Proto().GetId(); got != 3<<40+12 {
		t.Errorf("on the wire it is %d", got)
	}
}

func TestParseApplicationID(t *testing.T) {
	if id, err := ParseApplicationID("application_17_0010"); err != nil || id != (ApplicationID{17, 10}) {
		t.Errorf("got %v, %v", id, err)
	}
	for _, bad := range []string{"", "application_1", "application_1_2x", "application_1_2$", "application_1_2_3", "application_-1_2", "job_1_2", "application_1_4294967296"} {
		if id, err := ParseApplicationID(bad); err == nil {
			t.Errorf("%q was read as %v", bad, id)
		}
	}
}

func FuzzParseApplicationID(f *testing.F) {
	f.Add("application_1700000000000_0001")
	f.Fuzz(func(t *testing.T, text string) {
		if id, err := ParseApplicationID(text); err == nil {
			if again, err := ParseApplicationID(id.String()); err != nil || again != id {
				t.Errorf("%q is %v, which reads back as %v, %v", text, id, again, err)
			}
		}
	})
}
