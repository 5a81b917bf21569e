package history

import (
	"context"
	"slices"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/mapreduce"
	pb "github.com/howdah-dev/howdah/internal/proto/mapreducepb"
)

// Register adds the history's calls to a server.
func (s *Service) Register(server *ipc.Server) {
	server.Register(mapreduce.HistoryProtocol, pb.MRClientProtocolServiceMethods(calls{s}))
}

type calls struct{ *Service }

// job is lookUp for the calls that have no way to say "none".
func (c calls) job(ctx context.Context, id mapreduce.JobID) (*record, error) {
	r, err := c.lookUp(ctx, id)
	if err == nil && r == nil {
		err = unknown(id)
	}
	return r, err
}

func (c calls) attempt(ctx context.Context, id mapreduce.AttemptID) (*attempt, error) {
	r, err := c.job(ctx, id.Task.Job)
	if err != nil {
		return nil, err
	}
	if r.attempts[id] == nil {
		return nil, unknown(id)
	}
	return r.attempts[id], nil
}

func unknown(id any) error { return ipc.Errorf(ipc.IOException, "there is no history of %v", id) }

func (c calls) GetJobReport(ctx context.Context, request *pb.GetJobReportRequest) (*pb.GetJobReportResponse, error) {
	r, err := c.lookUp(ctx, mapreduce.JobIDFrom(request.JobId))
	if r == nil {
		return &pb.GetJobReportResponse{}, err
	}
	return &pb.GetJobReportResponse{JobReport: r.report}, nil
}

func (c calls) GetCounters(ctx context.Context, request *pb.GetCountersRequest) (*pb.GetCountersResponse, error) {
	r, err := c.job(ctx, mapreduce.JobIDFrom(request.JobId))
	if err != nil {
		return nil, err
	}
	return &pb.GetCountersResponse{Counters: r.counters}, nil
}

func (c calls) GetTaskReport(ctx context.Context, request *pb.GetTaskReportRequest) (*pb.GetTaskReportResponse, error) {
	id := mapreduce.TaskIDFrom(request.TaskId)
	r, err := c.job(ctx, id.Job)
	if err != nil {
		return nil, err
	}
	if r.tasks[id] == nil {
		return nil, unknown(id)
	}
	return &pb.GetTaskReportResponse{TaskReport: r.tasks[id].fullReport()}, nil
}

func (c calls) GetTaskReports(ctx context.Context, request *pb.GetTaskReportsRequest) (*pb.GetTaskReportsResponse, error) {
	r, err := c.job(ctx, mapreduce.JobIDFrom(request.JobId))
	if err != nil {
		return nil, err
	}
	var reports []*pb.TaskReport
	for id, t := range r.tasks {
		if id.Type == request.GetTaskType() {
			reports = append(reports, t.fullReport())
		}
	}
	slices.SortFunc(reports, func(a, b *pb.TaskReport) int {
		return mapreduce.TaskIDFrom(a.TaskId).Compare(mapreduce.TaskIDFrom(b.TaskId))
	})
	return &pb.GetTaskReportsResponse{TaskReports: reports}, nil
}

func (c calls) GetTaskAttemptReport(ctx context.Context, request *pb.GetTaskAttemptReportRequest) (*pb.GetTaskAttemptReportResponse, error) {
	a, err := c.attempt(ctx, mapreduce.AttemptIDFrom(request.TaskAttemptId))
	if err != nil {
		return nil, err
	}
	return &pb.GetTaskAttemptReportResponse{TaskAttemptReport: a.fullReport()}, nil
}

func (c calls) GetDiagnostics(ctx context.Context, request *pb.GetDiagnosticsRequest) (*pb.GetDiagnosticsResponse, error) {
	a, err := c.attempt(ctx, mapreduce.AttemptIDFrom(request.TaskAttemptId))
	if err != nil || a.report.GetDiagnosticInfo() == "" {
		return &pb.GetDiagnosticsResponse{}, err
	}
	return &pb.GetDiagnosticsResponse{Diagnostics: []string{a.report.GetDiagnosticInfo()}}, nil
}

func (c calls) GetTaskAttemptCompletionEvents(ctx context.Context, request *pb.GetTaskAttemptCompletionEventsRequest) (*pb.GetTaskAttemptCompletionEventsResponse, error) {
	r, err := c.job(ctx, mapreduce.JobIDFrom(request.JobId))
	if err != nil {
		return nil, err
	}
	clamp := func(n int32, most int) int { return min(max(int(n), 0), most) }
	rest := r.completions[clamp(request.GetFromEventId(), len(r.completions)):]
	return &pb.GetTaskAttemptCompletionEventsResponse{CompletionEvents: rest[:clamp(request.GetMaxEvents(), len(rest))]}, nil
}

var errEnded = ipc.Errorf(ipc.IOException, "the job has already ended")

func (calls) KillJob(context.Context, *pb.KillJobRequest) (*pb.KillJobResponse, error) {
	return nil, errEnded
}

func (calls) KillTaskAttempt(context.Context, *pb.KillTaskAttemptRequest) (*pb.KillTaskAttemptResponse, error) {
	return nil, errEnded
}

func (calls) FailTaskAttempt(context.Context, *pb.FailTaskAttemptRequest) (*pb.FailTaskAttemptResponse, error) {
	return nil, errEnded
}
