package history_test

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/mapreduce"
	"github.com/howdah-dev/howdah/internal/mapreduce/history"
	pb "github.com/howdah-dev/howdah/internal/proto/mapreducepb"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhoSeesWhichHistory(t *testing.T) {
	ctx, c := t.Context(), clustertest.Start(t, clustertest.Options{}).Conf
	store := storage.New(storage.Config{Conf: c})
	defer store.Close()
	fsys, root, err := store.Resolve(mapreduce.HistoryDir(c))
	check(t, err)
	leave := func(folder, owner, name string, data []byte) string {
		name = path.Join(root.Name, folder, name)
		file, err := store.Create(ctx, name, storage.CreateOptions{})
		check(t, err)
		_, err = file.Write(data)
		check(t, errors.Join(err, file.Close(), storage.HDFS(fsys).Chown(ctx, name, owner, "")))
		return name
	}
	leaveHistory := func(folder, owner string, id mapreduce.JobID) string {
		return leave(folder, owner, id.String()+"-by-"+owner+".jhist", history.File(`JOB_SUBMITTED "jobName":"by `+owner+`"`, `JOB_FINISHED `))
	}
	expect := func(id mapreduce.JobID, user, want string) {
		t.Helper()
		conn := ipc.NewClient(ipc.ClientConfig{Addresses: []string{conf.HistoryAddress.Get(c)}, Protocol: mapreduce.HistoryProtocol, User: user})
		defer conn.Close()
		response, err := pb.MRClientProtocolServiceClient{Invoker: conn}.GetJobReport(ctx, &pb.GetJobReportRequest{JobId: id.Proto()})
		got := "nothing"
		if err != nil {
			got = err.Error()
		} else if r := response.JobReport; r != nil {
			got = r.GetJobName() + " " + r.GetJobState().String()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gets %q for %v; want %q", user, got, id, want)
		}
	}

	anns := client.New(client.Config{Conf: c, User: "ann"})
	defer anns.Close()
	master, err := anns.StartUnmanaged(ctx, client.Submission{Name: "from YARN", Type: mapreduce.ApplicationType})
	check(t, err)
	check(t, master.Finish(context.Background(), client.ResultFailed, ""))
	apps, err := anns.Applications(ctx, client.Filter{})
	check(t, err)
	remembered := mapreduce.JobID(apps[0].ID)
	leaveHistory("eve", "eve", remembered)
	leaveHistory("ann", "abe", remembered)
	expect(remembered, "ann", "from YARN J_FAILED")
	expect(remembered, "eve", "may not see")

	leaveHistory("ann", "ann", remembered)
	leave("ann", "ann", remembered.String()+"_conf.xml", conf.MarshalSite(map[string]string{"mapreduce.job.acl-view-job": "bob,cy"}))
	for user, want := range map[string]string{"ann": "by ann J_SUCCEEDED", "bob": "by ann", auth.Self(): "by ann", "eve": "may not see"} {
		expect(remembered, user, want)
	}

	forgotten := mapreduce.JobID{Cluster: 7, Serial: 1}
	expect(forgotten, "ann", "nothing")
	old := leaveHistory("ann", "ann", forgotten)
	expect(forgotten, auth.Self(), "by ann")
	expect(forgotten, "bob", "may not see")
	young := leaveHistory("eve", "eve", forgotten)
	expect(forgotten, "ann", "by ann")
	expect(forgotten, auth.Self(), "one is false")

	other := leave("ann", "ann", "notes", nil)
	for _, name := range []string{old, other} {
		check(t, storage.HDFS(fsys).Chtimes(ctx, name, time.Time{}, time.Now().Add(-8*24*time.Hour)))
	}
	check(t, history.New(history.Config{Conf: c, Files: store}).Expire(ctx, time.Now()))
	for name, kept := range map[string]bool{old: false, young: true, other: true} {
		if _, err := store.Stat(ctx, name); errors.Is(err, fs.ErrNotExist) == kept {
			t.Errorf("after expiry, %s: %v", name, err)
		}
	}
}
