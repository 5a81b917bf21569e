package driver

import (
	"testing"

	"github.com/howdah-dev/howdah/internal/engine/wire"
)

func TestOutputThatTwoExecutorsCannotFetchIsAllMadeAgain(t *testing.T) {
	unreachable, first, second := &member{id: 1}, &member{id: 2}, &member{id: 3}
	maps, tasks := &stage{sink: wire.ToShuffle}, []*task{}
	for id, m := range []*member{unreachable, unreachable, unreachable, unreachable, first} {
		tasks = append(tasks, &task{accepted: &attempt{id: id, member: m}})
	}
	maps.setTasks(tasks)
	for _, t := range tasks {
		t.done, t.queued = true, false
	}
	maps.pending, maps.undone = nil, 0
	r := newRun(New(Config{}), nil)
	r.live = []*stage{maps}
	for i, want := range []int{0, 0, 4} {
		if r.noteUnreached(unreachable, []*member{first, first, second}[i]); maps.undone != want {
			t.Errorf("after %d failed fetches, %d tasks are to run again; want %d", i+1, maps.undone, want)
		}
	}
}
