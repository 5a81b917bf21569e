package history

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/mapreduce"
	pb "github.com/howdah-dev/howdah/internal/proto/mapreducepb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// A record is all that is known of a job that has ended. It never changes once it is built.
type record struct {
	report      *pb.JobReport
	counters    *pb.Counters
	tasks       map[mapreduce.TaskID]*task
	attempts    map[mapreduce.AttemptID]*attempt
	completions []*pb.TaskAttemptCompletionEvent

	maps, reduces int
}

// Reports are kept without their counters, which take ten times less room encoded.
type (
	task struct {
		report   *pb.TaskReport
		counters packed
	}
	attempt struct {
		report   *pb.TaskAttemptReport
		counters packed
	}
	packed []byte
)

func pack(c counters) packed {
	data, _ := proto.Marshal(c.proto()) // no field is required
	return data
}

func (p packed) unpack() *pb.Counters {
	c := &pb.Counters{}
	_ = proto.Unmarshal(p, c) // pack wrote it
	return c
}

func (t *task) fullReport() *pb.TaskReport {
	report := proto.CloneOf(t.report)
	report.Counters = t.counters.unpack()
	return report
}

func (a *attempt) fullReport() *pb.TaskAttemptReport {
	report := proto.CloneOf(a.report)
	report.Counters = a.counters.unpack()
	return report
}

// replay builds a record from a history file.
func replay(id mapreduce.JobID, file []byte) (*record, error) {
	r := &record{
		report:   &pb.JobReport{JobId: id.Proto()},
		tasks:    map[mapreduce.TaskID]*task{},
		attempts: map[mapreduce.AttemptID]*attempt{},
	}
	for e, err := range events(file) {
		switch {
		case err != nil:
		case e.Details.Attempt != "":
			err = r.attemptEvent(e.Type, &e.Details)
		case e.Details.Task != "":
			err = r.taskEvent(e.Type, &e.Details)
		default:
			err = r.jobEvent(e.Type, &e.Details)
		}
		if err != nil {
			return nil, err
		}
	}
	if r.report.JobState == nil {
		return nil, errors.New("it does not say how the job ended")
	}
	r.sumUp()
	return r, nil
}

func (r *record) jobEvent(kind string, d *details) error {
	report := r.report
	switch kind {
	case "AM_STARTED":
		container, err := yarn.ParseContainerID(d.Container)
		if err != nil {
			return err
		}
		report.AmInfos = append(report.AmInfos, &pb.AMInfo{
			ApplicationAttemptId: container.Attempt.Proto(), ContainerId: container.Proto(), StartTime: new(d.StartTime),
			NodeManagerHost: new(d.MasterHost), NodeManagerPort: new(d.MasterPort), NodeManagerHttpPort: new(d.MasterHTTPPort),
		})
	case "JOB_SUBMITTED":
		report.JobName, report.SubmitTime = new(d.Name), new(d.SubmitTime)
	case "JOB_INITED":
		report.StartTime, report.IsUber = new(d.LaunchTime), new(d.Uber)
		r.maps, r.reduces = d.Maps, d.Reduces
	case "JOB_FINISHED":
		r.counters = d.Totals.proto()
		r.end(pb.JobState_J_SUCCEEDED, d)
	case "JOB_FAILED":
		r.end(pb.JobState_J_FAILED, d)
	case "JOB_KILLED":
		r.end(pb.JobState_J_KILLED, d)
	case "JOB_ERROR":
		r.end(pb.JobState_J_ERROR, d)
	}
	return nil
}

func (r *record) end(state pb.JobState, d *details) {
	progress := func(done, all int) *float32 {
		if all == 0 {
			return new(float32(1))
		}
		return new(float32(done) / float32(all))
	}
	r.report.JobState, r.report.FinishTime, r.report.Diagnostics = &state, new(d.FinishTime), new(d.Diagnostics)
	r.report.MapProgress, r.report.ReduceProgress = progress(d.MapsDone, r.maps), progress(d.ReducesDone, r.reduces)
}

func (r *record) task(id mapreduce.TaskID) *task {
	if r.tasks[id] == nil { // a task that no event ends was cut short
		r.tasks[id] = &task{report: &pb.TaskReport{TaskId: id.Proto(), TaskState: pb.TaskState_TS_KILLED.Enum(), Progress: new(float32(1))}}
	}
	return r.tasks[id]
}

func (r *record) taskEvent(kind string, d *details) error {
	id, err := mapreduce.ParseTaskID(d.Task)
	if err != nil {
		return err
	}
	t := r.task(id)
	switch kind {
	case "TASK_STARTED":
		t.report.StartTime = new(d.StartTime)
	case "TASK_FINISHED":
		t.report.TaskState, t.report.FinishTime, t.counters = pb.TaskState_TS_SUCCEEDED.Enum(), new(d.FinishTime), pack(d.Counters)
		if winner, err := mapreduce.ParseAttemptID(d.Winner); err == nil { // the field is optional
			t.report.SuccessfulAttempt = winner.Proto()
		}
	case "TASK_FAILED":
		if t.report.FinishTime, t.counters = new(d.FinishTime), pack(d.Counters); d.Status != "KILLED" {
			t.report.TaskState = pb.TaskState_TS_FAILED.Enum()
		}
	}
	return nil
}

func (r *record) attemptEvent(kind string, d *details) error {
	id, err := mapreduce.ParseAttemptID(d.Attempt)
	if err != nil {
		return err
	}
	if r.attempts[id] == nil {
		r.attempts[id] = &attempt{report: &pb.TaskAttemptReport{
			TaskAttemptId: id.Proto(), TaskAttemptState: pb.TaskAttemptState_TA_KILLED.Enum(), Progress: new(float32(1)),
		}}
	}
	a, t := r.attempts[id], r.task(id.Task)
	_, change, _ := strings.Cut(kind, "_ATTEMPT_")
	if change == "STARTED" {
		a.report.StartTime, a.report.NodeManagerHttpPort = new(d.StartTime), new(d.HTTPPort)
		if container, err := yarn.ParseContainerID(d.Container); err == nil { // one that never ran has none
			a.report.ContainerId = container.Proto()
		}
		return nil
	}
	a.report.FinishTime, a.report.ShuffleFinishTime, a.report.SortFinishTime = new(d.FinishTime), new(d.ShuffleTime), new(d.SortTime)
	a.report.NodeManagerHost, a.report.NodeManagerPort = new(d.Host), new(d.Port)
	a.report.StateString, a.report.DiagnosticInfo, a.counters = new(d.State), new(d.Error), pack(d.Counters)
	switch change {
	case "FINISHED":
		a.report.TaskAttemptState = pb.TaskAttemptState_TA_SUCCEEDED.Enum()
		return nil
	case "FAILED":
		a.report.TaskAttemptState = pb.TaskAttemptState_TA_FAILED.Enum()
	case "KILLED":
		a.report.TaskAttemptState = pb.TaskAttemptState_TA_KILLED.Enum()
	default:
		return fmt.Errorf("%v has the unknown event %s", id, kind)
	}
	if d.Error != "" {
		t.report.Diagnostics = append(t.report.Diagnostics, d.Error)
	}
	// A map that has succeeded fails after all when its output is lost.
	if winner := t.report.SuccessfulAttempt; winner != nil && mapreduce.AttemptIDFrom(winner) == id {
		t.report.TaskState, t.report.SuccessfulAttempt, t.counters = pb.TaskState_TS_KILLED.Enum(), nil, nil
	}
	return nil
}

var completionStatus = map[pb.TaskAttemptState]pb.TaskAttemptCompletionEventStatus{
	pb.TaskAttemptState_TA_SUCCEEDED: pb.TaskAttemptCompletionEventStatus_TACE_SUCCEEDED,
	pb.TaskAttemptState_TA_FAILED:    pb.TaskAttemptCompletionEventStatus_TACE_FAILED,
	pb.TaskAttemptState_TA_KILLED:    pb.TaskAttemptCompletionEventStatus_TACE_KILLED,
}

// sumUp lists the attempts in the order in which they ended.
func (r *record) sumUp() {
	if r.counters == nil { // only a job that succeeds records them
		r.counters = &pb.Counters{}
	}
	endOf := func(id mapreduce.AttemptID) int64 {
		return cmp.Or(r.attempts[id].report.GetFinishTime(), r.report.GetFinishTime())
	}
	ids := slices.SortedFunc(maps.Keys(r.attempts), func(a, b mapreduce.AttemptID) int {
		return cmp.Or(cmp.Compare(endOf(a), endOf(b)), a.Task.Compare(b.Task), cmp.Compare(a.Number, b.Number))
	})
	for i, id := range ids {
		report := r.attempts[id].report
		r.completions = append(r.completions, &pb.TaskAttemptCompletionEvent{
			AttemptId:              report.TaskAttemptId,
			EventId:                new(int32(i)),
			Status:                 new(completionStatus[report.GetTaskAttemptState()]),
			AttemptRunTime:         new(int32(endOf(id) - cmp.Or(report.GetStartTime(), endOf(id)))),
			MapOutputServerAddress: new(net.JoinHostPort(report.GetNodeManagerHost(), strconv.Itoa(int(report.GetNodeManagerPort())))),
		})
	}
}
