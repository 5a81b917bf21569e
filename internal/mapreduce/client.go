package mapreduce

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
	pb "github.com/howdah-dev/howdah/internal/proto/mapreducepb"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

const (
	// ApplicationType marks Java MapReduce's applications in YARN.
	ApplicationType = "MAPREDUCE"

	// A job's master and the job history answer the same calls under these names.
	masterProtocol  = "org.apache.hadoop.mapreduce.v2.api.MRClientProtocolPB"
	HistoryProtocol = "org.apache.hadoop.mapreduce.v2.api.HSClientProtocolPB"
)

// ErrNoMaster means that a job has no master to ask, and has left no history:
// it has not started yet, or YARN has ended it, or it is not a Java job.
var ErrNoMaster = errors.New("the job has no master and no history")

// Client makes calls about one job, to its master while that runs and then to the job history.
func Client(c *conf.Conf, cluster *client.Client, id JobID) pb.MRClientProtocolServiceClient {
	return pb.MRClientProtocolServiceClient{Invoker: router{c, cluster, id}}
}

type router struct {
	conf    *conf.Conf
	cluster *client.Client
	id      JobID
}

func (r router) Invoke(ctx context.Context, method string, request, response proto.Message) error {
	for retried := false; ; retried = true {
		address, protocol, err := r.route(ctx)
		if err != nil {
			return err
		}
		link := ipc.ClientConfig{Addresses: []string{address}, Protocol: protocol}
		if protocol == HistoryProtocol { // a job's master knows nothing of the cluster's credentials
			link.Conf = r.conf
		}
		conn := ipc.NewClient(link)
		err = conn.Invoke(ctx, method, request, response)
		conn.Close()
		if retried || !errors.Is(err, ipc.ErrUnreachable) { // else its master may just have gone
			return err
		}
	}
}

func (r router) route(ctx context.Context) (address, protocol string, err error) {
	app, err := r.cluster.Application(ctx, r.id.Application())
	switch {
	case ipc.Is(err, yarn.ApplicationNotFoundException):
	case err != nil:
		return "", "", err
	case app.Type == ApplicationType && app.State == client.Running:
		if app.Port <= 0 { // YARN keeps the address from those who may not see the application
			return "", "", fmt.Errorf("%v belongs to %s, and you may not see it", r.id, app.User)
		}
		return net.JoinHostPort(app.Host, strconv.Itoa(app.Port)), masterProtocol, nil
	case app.Type != ApplicationType || app.State != client.Finished:
		return "", "", ErrNoMaster
	}
	return conf.HistoryAddress.Get(r.conf), HistoryProtocol, nil
}

// Report says of a job as much as YARN knows.
func Report(app client.Application) *pb.JobReport {
	state, progress := pb.JobState_J_NEW, float32(app.Progress)
	switch {
	case app.Result == client.ResultSucceeded:
		state = pb.JobState_J_SUCCEEDED
	case app.Result == client.ResultKilled || app.State == client.Killed:
		state = pb.JobState_J_KILLED
	case app.Ended():
		state = pb.JobState_J_FAILED
	case app.State == client.Running:
		state = pb.JobState_J_RUNNING
	}
	report := &pb.JobReport{
		JobId: JobID(app.ID).Proto(), JobState: &state, JobName: &app.Name, User: &app.User,
		MapProgress: &progress, ReduceProgress: &progress, StartTime: new(app.Started.UnixMilli()),
		TrackingUrl: &app.TrackingURL, Diagnostics: &app.Diagnostics,
	}
	if app.Ended() {
		report.FinishTime = new(app.Finished.UnixMilli())
	}
	return report
}

// HistoryDir is the folder that holds each user's folder of job history.
func HistoryDir(c *conf.Conf) string {
	if dir := conf.HistoryDir.Get(c); dir != "" {
		return dir
	}
	return conf.StagingDir.Get(c) + "/history/done_intermediate"
}
