package driver

import (
	"fmt"
	"io"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// progress describes the deepest stage that has work under way.
func (r *run) progress() (label string, fraction float64) {
	var s *stage
	var stages, done int
	upstream(func(next *stage) bool {
		if stages++; next.complete() {
			done++
		} else if next.planned {
			s = next
		}
		return true
	}, r.last)
	if s != nil {
		var read, total int64
		for _, t := range s.tasks {
			if total += t.bytes; t.done || t.held != nil {
				read += t.bytes
			}
		}
		for _, m := range r.pool.members {
			for _, a := range m.running {
				if a.task.stage == s && !a.cancelled {
					read += min(a.bytesRead, a.task.bytes)
				}
			}
		}
		label = fmt.Sprintf("stage %d of %d, %d of %d tasks", done+1, stages, len(s.tasks)-s.undone, len(s.tasks))
		return label, float64(read) / float64(max(total, 1))
	}
	return "", 1
}

// A progressBar appears when first shown, so a quick action never draws one, and
// leaves no trace.
type progressBar struct {
	terminal io.Writer // nil to show nothing
	display  *mpb.Progress
	bar      *mpb.Bar
	label    atomic.Value
}

const barSteps = 1000

func (p *progressBar) show(progress func() (label string, fraction float64)) {
	if p.terminal == nil {
		return
	}
	label, fraction := progress()
	p.label.Store(label)
	if p.bar == nil {
		p.display = mpb.New(mpb.WithOutput(p.terminal), mpb.WithWidth(40), mpb.WithRefreshRate(tick), mpb.WithAutoRefresh())
		p.bar = p.display.AddBar(barSteps,
			mpb.PrependDecorators(decor.Any(func(decor.Statistics) string { return p.label.Load().(string) })),
			mpb.AppendDecorators(decor.Percentage()))
	}
	p.bar.SetCurrent(min(int64(fraction*barSteps), barSteps-1)) // a full bar would stop for good
}

func (p *progressBar) close() {
	if p.bar != nil {
		p.bar.Abort(true)
		p.display.Wait()
	}
}
