// Faulty is a job that does what its input says: it panics at the line "panic",
// and at "hang" it makes the named file and never ends.
package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/job"
)

func obey(line string) string {
	if line == "panic" {
		panic("the user's own bug")
	}
	if mark, hang := strings.CutPrefix(line, "hang "); hang {
		_ = os.WriteFile(mark, nil, 0o600)
		time.Sleep(time.Hour)
	}
	return strings.ToUpper(line)
}

var shout = job.Define(func(in string) job.Dataset[string] { return job.Map(job.ReadLines(in), obey) })

func main() {
	job.Main(func(ctx context.Context, args []string) error { return shout(args[0]).Write(ctx, job.TSV(args[1])) })
}
