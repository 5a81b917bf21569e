package streaming

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"

	pb "github.com/howdah-dev/howdah/internal/proto/mapreducepb"
	"github.com/howdah-dev/howdah/job"
)

// A stage takes keys and values, and passes on what it makes of them. Stop must be called, however it ends.
type stage interface {
	add(key, value string) error
	finish() error
	stop()
}

// A task runs the stages of one map or reduce.
type task struct {
	*job.Task
	spec  *Spec
	kind  pb.TaskType
	input inputPart // a map's

	ctx  context.Context
	fail context.CancelCauseFunc // for an error that cannot be returned
}

type inputPart struct {
	path       string
	start, end int64
}

func newTask(t *job.Task, spec *Spec, kind pb.TaskType) *task {
	ctx, fail := context.WithCancelCause(t.Context())
	return &task{Task: t, spec: spec, kind: kind, ctx: ctx, fail: fail}
}

// runMap runs a mapper on what feed gives it, and the combiner, if any, on what that prints.
func runMap(running *job.Task, spec *Spec, input inputPart, emit func(pair), feed func(mapper stage) error) error {
	t := newTask(running, spec, pb.TaskType_MAP)
	defer t.fail(nil)
	t.input = input
	toShuffle := func(key, value string) { emit(pair{Key: spec.Order.encode(key), Value: value}) }
	switch {
	case spec.Reducers == 0:
		return t.run("Map", spec.Mapper, func(key, value string) { emit(pair{Key: key, Value: value}) }, feed)
	case spec.Combiner.isIdentity():
		return t.run("Map", spec.Mapper, toShuffle, feed)
	}
	c := &combiner{order: spec.Order, groups: map[string]*[]string{}, run: func(feed func(stage) error) error {
		return t.run("Combine", spec.Combiner, toShuffle, feed)
	}}
	toCombiner := func(key, value string) {
		if err := c.add(key, value); err != nil {
			t.fail(err)
		}
	}
	if err := t.run("Map", spec.Mapper, toCombiner, feed); err != nil {
		return err
	}
	return c.flush()
}

func runReduce(running *job.Task, spec *Spec, records iter.Seq[pair], emit func(pair)) error {
	t := newTask(running, spec, pb.TaskType_REDUCE)
	defer t.fail(nil)
	fed := false
	toOutput := func(key, value string) {
		if fed { // Hadoop drops what a reducer with no input prints
			emit(pair{Key: key, Value: value})
		}
	}
	return t.run("Reduce", spec.Reducer, toOutput, func(reducer stage) error {
		for record := range records {
			fed = true
			if err := reducer.add(spec.Order.decode(record.Key), record.Value); err != nil {
				return err
			}
		}
		return nil
	})
}

// run takes one stage from start to end. Its phase is Map, Combine or Reduce.
func (t *task) run(phase string, step Step, emit func(key, value string), feed func(stage) error) (err error) {
	if t.ctx.Err() != nil {
		return context.Cause(t.ctx)
	}
	s := &counted{emit: emit}
	switch {
	case step.Aggregate:
		s.stage = &aggregation{emit: s.put, final: phase == "Reduce", maxDistinct: t.spec.MaxDistinct}
	case step.isIdentity():
		s.stage = identity(s.put)
	default:
		if s.stage, err = t.pipe(phase, step, s.put); err != nil {
			return err
		}
	}
	defer s.stop()
	if err := feed(s); err != nil {
		return err
	}
	if err := s.finish(); err != nil {
		return err
	}
	counter(frameworkGroup, phase+" input records").Add(t.Task, s.in)
	counter(frameworkGroup, phase+" output records").Add(t.Task, s.out)
	return context.Cause(t.ctx)
}

type counted struct {
	stage
	emit    func(key, value string)
	in, out int64
}

func (c *counted) add(key, value string) error {
	c.in++
	return c.stage.add(key, value)
}

func (c *counted) put(key, value string) {
	c.out++
	c.emit(key, value)
}

type identity func(key, value string)

func (emit identity) add(key, value string) error {
	emit(key, value)
	return nil
}

func (identity) finish() error { return nil }
func (identity) stop()         {}

// piped is a stage that is a command.
type piped struct {
	*process
	separator string
	hideKey   bool
}

func (p piped) add(key, value string) error {
	if p.hideKey {
		return p.write("", "", value)
	}
	return p.write(key, p.separator, value)
}

func (t *task) pipe(phase string, step Step, emit func(key, value string)) (stage, error) {
	role := map[string]string{"Map": "mapper", "Combine": "combiner", "Reduce": "reducer"}[phase]
	title := fmt.Sprintf("the %s %q", role, strings.Join(step.Command, " "))
	if t.input.path != "" {
		title += ", on " + t.input.path + ","
	}
	c, err := t.prepare(title, step.Command)
	if err != nil {
		return nil, err
	}
	c.stdout, c.stderr = func(line string) { emit(step.Cut.apply(line)) }, t.report
	p, err := c.start(t.ctx)
	return piped{p, step.Separator, phase == "Map" && t.spec.Input.HideKey}, err
}

const frameworkGroup = "Map-Reduce Framework"

// counter joins with a comma, which neither part of a reported counter can hold.
func counter(group, name string) job.Counter { return job.Counter(group + "," + name) }

// report acts on a line of stderr, if it is a well-formed report.
func (t *task) report(line string) (consumed bool) {
	report, isReport := strings.CutPrefix(line, t.spec.ReporterPrefix)
	if increment, isCounter := strings.CutPrefix(report, "counter:"); isReport && isCounter {
		parts := strings.Split(strings.TrimSpace(increment), ",")
		amount, err := strconv.ParseInt(parts[len(parts)-1], 10, 64)
		if len(parts) == 3 && err == nil {
			counter(parts[0], parts[1]).Add(t.Task, amount)
			return true
		}
	}
	return isReport && strings.HasPrefix(report, "status:")
}
