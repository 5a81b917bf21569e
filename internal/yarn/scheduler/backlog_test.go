package scheduler

import (
	"fmt"
	"testing"
)

// BenchmarkBacklog ends and replaces one container while applications wait in the same queue.
func BenchmarkBacklog(b *testing.B) {
	for _, waitsFor := range []Kind{{Size: gigabytes(1), Master: true}, {Size: gigabytes(1)}} {
		for _, backlog := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("%d, masters %v", backlog, waitsFor.Master), func(b *testing.B) {
				w := newWorld(b, Policy{Patience: 1 << 60}, "", 100)
				work := anywhere(Kind{Size: gigabytes(1)}, 1)
				busy := w.app("default")
				w.ask(busy, work)
				for range backlog {
					if err := w.app("default").Ask(w.clock, []Ask{anywhere(waitsFor, 1<<30)}, nil, nil); err != nil {
						b.Fatal(err)
					}
				}
				w.decide()
				for c := w.running[0]; b.Loop(); {
					w.Free(c)
					if err := busy.Ask(w.clock, []Ask{work}, nil, nil); err != nil {
						b.Fatal(err)
					}
					c = w.Decide(w.clock).Granted[0]
				}
			})
		}
	}
}
