package resourcemanager

import (
	"cmp"
	"slices"

	"github.com/howdah-dev/howdah/internal/proto/appstorepb"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// recordLoss writes down, for each application on a worker, that all its containers there are lost.
func (rm *manager) recordLoss(n *node) {
	newest := map[*application]yarn.ContainerID{}
	for _, c := range n.containers {
		if c.lost = true; c.app != nil && c.app.row.Outcome == nil && grantedAfter(c.id, newest[c.app]) {
			newest[c.app] = c.id
		}
	}
	for app, id := range newest {
		losses := slices.DeleteFunc(app.row.LostWorkers, func(loss *appstorepb.Loss) bool { return yarn.NodeIDFrom(loss.Node) == n.ID })
		losses = append(losses, &appstorepb.Loss{Node: n.ID.Proto(), Newest: id.Proto()})
		app.row.LostWorkers = losses[max(0, len(losses)-maxLostNodes):]
		rm.journal.save(app, nil)
	}
}

// hasLost reports whether a container was on a worker when that was lost, in any term.
func (app *application) hasLost(node yarn.NodeID, id yarn.ContainerID) bool {
	return slices.ContainsFunc(app.row.LostWorkers, func(loss *appstorepb.Loss) bool {
		return yarn.NodeIDFrom(loss.Node) == node && !grantedAfter(id, yarn.ContainerIDFrom(loss.Newest))
	})
}

// grantedAfter orders one application's containers.
func grantedAfter(a, b yarn.ContainerID) bool {
	return cmp.Or(cmp.Compare(a.Epoch, b.Epoch), cmp.Compare(a.Attempt.Number, b.Attempt.Number), cmp.Compare(a.Serial, b.Serial)) > 0
}
