package datanode

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/workerpb"
)

func TestOnlyTheLatestLeaderIsObeyed(t *testing.T) {
	config := Config{FS: vfs.NewMem(), Home: "/", Log: slog.New(slog.DiscardHandler)}
	check(t, must(openFence(config, true)).heardFrom(&workerpb.Leader{Term: &workerpb.Term{Number: 5, Start: 100, Index: 200}}, time.Now()))
	restarted := must(openFence(config, true))
	command := restarted.guard([]proto.Method{{Call: func(context.Context, proto.Message) (proto.Message, error) { return nil, nil }}})[0]
	for _, c := range []struct {
		what   string
		term   *workerpb.Term
		obeyed bool
	}{
		{"the leader", &workerpb.Term{Number: 5, Start: 100}, true},
		{"a deposed leader", &workerpb.Term{Number: 4, Start: 90}, false},
		{"an old copy in the same term", &workerpb.Term{Number: 5, Start: 91}, false},
		{"an old copy in a later term", &workerpb.Term{Number: 7, Start: 150}, false},
		{"the next leader", &workerpb.Term{Number: 6, Start: 201}, true},
		{"the last leader", &workerpb.Term{Number: 5, Start: 100}, false},
		{"a restored master", &workerpb.Term{Number: 1001, Start: 50, Origin: 1000}, true},
		{"a master from before the restore", &workerpb.Term{Number: 2000, Start: 900}, false},
	} {
		if _, err := command.Call(ipc.WithCall(t.Context(), &ipc.Call{Context: c.term.Stamp()}), nil); (err == nil) != c.obeyed {
			t.Errorf("%s: %v", c.what, err)
		}
	}
}
