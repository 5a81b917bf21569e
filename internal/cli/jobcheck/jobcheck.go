// Package jobcheck finds, in a job's source, what would give one answer in one
// process and another on a cluster: a variable that the driver sets and a task
// reads, or the reverse, and tasks that depend on the environment or on when their
// process started.
//
// Like go vet, it is a guard and not a proof. It follows calls through the user's
// own packages, but not a pointer that has been copied to another variable.
package jobcheck

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"maps"
	"os/exec"
	"slices"
	"strings"
)

// waiver is the comment that accepts what its line does.
const waiver = "//howdah:per-process"

// Check inspects a package. GoCommand prepares the go command as it is run for the build.
func Check(goCommand func(args ...string) *exec.Cmd, pkg string) error {
	p, err := load(goCommand, pkg)
	if err != nil {
		return fmt.Errorf("inspect the job's source: %w", err)
	}
	return p.check()
}

func (p *program) check() error {
	driver, tasks := p.reach(p.drivers, running), p.reach(p.plans, starting)
	found := map[token.Pos]string{}
	for write, use := range p.conflicts(driver, tasks) {
		found[write.pos] = fmt.Sprintf("the driver sets %s, which tasks use at %s, but executors would never see the change; "+
			"pass the value to the plan function as an argument", write, p.place(use.pos))
	}
	for write, use := range p.conflicts(tasks, driver) {
		found[write.pos] = fmt.Sprintf("a task sets %s, which the driver uses at %s, but on a cluster would never see change; "+
			"use a job.Counter, or Collect", write, p.place(use.pos))
	}
	for pos, function := range tasks.unstable {
		if !p.waives(pos) {
			found[pos] = fmt.Sprintf("tasks depend on %s, which differs from one executor to the next; "+
				"call it in the driver and pass the value to the plan function as an argument", function)
		}
	}
	if len(found) == 0 {
		return nil
	}
	var message strings.Builder
	for _, pos := range slices.Sorted(maps.Keys(found)) {
		fmt.Fprintf(&message, "\n%s: %s", p.place(pos), found[pos])
	}
	return errors.New("the job could give a wrong answer on a cluster:" + message.String() +
		"\nIf that is as you mean it, end the line with " + waiver)
}

// conflicts pairs each write that only one side makes with the other side's first
// use of the same memory. A write that both reach, such as the filling of a cache,
// happens wherever it is needed.
func (p *program) conflicts(writer, reader *side) map[access]access {
	pairs := map[access]access{}
	uses := slices.SortedFunc(maps.Keys(reader.uses), func(a, b access) int { return cmp.Compare(a.pos, b.pos) })
	for write := range writer.writes {
		if reader.visited[write.pos] || p.waives(write.pos) || p.waives(write.variable.Pos()) {
			continue
		}
		if i := slices.IndexFunc(uses, func(use access) bool { return use.overlaps(write) && !p.waives(use.pos) }); i >= 0 {
			pairs[write] = uses[i]
		}
	}
	return pairs
}

func (p *program) place(pos token.Pos) string {
	position := p.files.Position(pos)
	return fmt.Sprintf("%s:%d", position.Filename, position.Line)
}

func (p *program) waives(pos token.Pos) bool { return p.waived[p.place(pos)] }
