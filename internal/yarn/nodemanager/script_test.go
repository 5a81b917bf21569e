package nodemanager

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/howdah-dev/howdah/internal/proto/yarnpb"
)

// The command is quoted the way Spark quotes one, which is right only for two passes through bash.
func TestScriptDeliversWhatHadoopWould(t *testing.T) {
	dir := t.TempDir()
	spec := &yarnpb.ContainerLaunchContext{Command: []string{
		"printf", "'[%s]'", `'\$HOME'`, `'q\"x'`, "{{CLASSPATH}}", "$APP", "$CONTAINER_ID", "1>", "<LOG_DIR>/out",
	}}
	for name, value := range map[string]string{
		"APP":          "${ZONE}/$UNSET",
		"CLASSPATH":    "{{APP}}<CPS>$PATH",
		"PATH":         "$PATH<CPS>more",
		"ZONE":         "z",
		"CONTAINER_ID": "forged",
	} {
		spec.Environment = append(spec.Environment, &yarnpb.StringStringMap{Key: &name, Value: &value})
	}
	command := exec.Command(bash, "-c", string(script(spec, dir, map[string]string{"CONTAINER_ID": "real"})))
	command.Env = []string{"LOG_DIRS=" + dir, "PATH=/bin", "CONTAINER_ID=real"}
	if err := command.Run(); err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(filepath.Join(dir, "out"))
	if want := `[$HOME][q"x][z/:/bin:more][z/][real]`; string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func FuzzInOrderOfUse(f *testing.F) {
	f.Add("$B", "${C}", "$A$C")
	f.Add("$C/x", "$BB", "${")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		variables := map[string]string{"A": a + " $Z", "B": b, "C": c, "Z": ""}
		order := inOrderOfUse(variables)
		if !slices.Equal(slices.Sorted(slices.Values(order)), slices.Sorted(maps.Keys(variables))) ||
			slices.Index(order, "Z") > slices.Index(order, "A") {
			t.Errorf("%q are exported in the order %v", variables, order)
		}
	})
}
