package blocks

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/howdah-dev/howdah/internal/proto/namespacepb"
)

// A standing is all about a worker that bears on the risk to its blocks.
type standing struct {
	present, silent, dead bool
	lostDisks             int
	service               pb.Worker_Service
	rack                  string
}

// watchWorkers starts the scans that changes among the workers call for.
func (t *turn) watchWorkers() {
	racksBefore, improved := len(t.racks), false
	t.open = t.open[:0]
	clear(t.racks)
	var changed []*post
	for i, w := range t.roster.All() {
		if i == len(t.posts) {
			t.posts = append(t.posts, &post{standing: standing{rack: w.Rack}})
		}
		post := t.posts[i]
		was, is := post.standing, standing{t.roster.Present(w, t.now), t.roster.silent(w, t.now), t.roster.Health(w, t.now) == Dead, w.LostDisks(), w.Service, w.Rack}
		post.Worker, post.standing = w, is
		if is.present && w.InService() {
			t.open = append(t.open, post)
			t.racks[w.Rack]++
		}
		if t.watchDeadlines(post); was == is {
			continue
		}
		changed = append(changed, post)
		improved = improved || is.present
		if is.present && w.Service != pb.Worker_DECOMMISSIONED && (was.dead || was.service == pb.Worker_DECOMMISSIONED) {
			t.toReconcile = append(t.toReconcile, w.Number)
		}
		if is.rack != was.rack {
			t.everything.hasten()
		}
	}
	if racksBefore < 2 && len(t.racks) >= 2 || improved && t.sawMisplaced {
		t.everything.hasten()
		t.sawMisplaced = false
	}
	if improved { // a block that had no source or no target may have one
		t.rescan()
		for _, e := range t.retries {
			e.retryAt = t.now
		}
	}
	for _, post := range changed {
		post.scan, post.heldUp = scan{}, false
		if !post.present {
			t.requeue(post)
		}
	}
}

// watchDeadlines keeps a worker's record up with the clock.
func (t *turn) watchDeadlines(post *post) {
	const past = time.Millisecond
	switch {
	case !post.silent:
		t.wakeAt(post.Heard.Add(t.roster.StaleAfter + past))
	case !post.dead:
		t.wakeAt(post.Heard.Add(t.roster.DeadAfter + past))
	}
	expires := post.inMaintenance() && post.MaintenanceUntilMs != 0
	switch until := time.UnixMilli(post.MaintenanceUntilMs); {
	case expires && !t.now.Before(until):
		t.amend(post, func(w *pb.Worker) { w.Service, w.MaintenanceUntilMs, w.ByHostsFile = pb.Worker_IN_SERVICE, 0, false })
	case post.dead && post.DeadSinceMs == 0: // so that the next leader need not wait for it again
		t.amend(post, func(w *pb.Worker) { w.DeadSinceMs = post.Heard.UnixMilli() })
	case !post.dead && post.DeadSinceMs != 0:
		t.amend(post, func(w *pb.Worker) { w.DeadSinceMs = 0 })
	case expires:
		t.wakeAt(until)
	}
}

func (t *turn) amend(post *post, change func(*pb.Worker)) {
	if slices.ContainsFunc(t.Amendments, func(a Amendment) bool { return a.Old == post.Worker.Worker }) {
		return // one at a time
	}
	amended := proto.CloneOf(post.Worker.Worker)
	change(amended)
	t.Amendments = append(t.Amendments, Amendment{post.Worker.Worker, amended})
	t.wakeAt(t.now)
}

// requeue finds other sources for the blocks that were waiting for a worker.
func (t *turn) requeue(post *post) {
	for r, queue := range post.queues {
		for _, e := range queue {
			if e.at == post {
				t.release(e)
				t.Notice(e.id)
			}
		}
		post.queues[r] = nil
	}
}
