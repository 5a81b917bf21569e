package blocks

import "slices"

// A task takes blocks until it has this many, or this many bytes to copy or to
// read. So small blocks share their round trips and fsyncs, and a large one goes alone.
const (
	maxTaskBlocks = 256
	maxTaskBytes  = 4 << 20
	// lookAhead is how far into a queue a task looks for blocks that can go with its first.
	lookAhead = 4 * maxTaskBlocks
)

// dispatch gives each free stream its most urgent work, one task to each worker in a round.
func (t *turn) dispatch() {
	examined := t.Examined
	for r := range noRisk {
		streams := t.policy.Streams
		if r == oneLeft {
			streams = max(streams, t.policy.UrgentStreams)
		}
		for progress := true; progress && t.queued[r] > 0; {
			progress = false
			first, free := t.random(len(t.posts)), slices.DeleteFunc(slices.Clone(t.open), func(p *post) bool { return p.receiving >= streams })
			for i := range t.posts {
				from := t.posts[(first+i)%len(t.posts)]
				switch {
				case t.tasks >= maxTasks || t.running >= maxRunningBlocks:
					return
				case t.Examined-examined >= 2*blocksPerTurn:
					t.wakeAt(t.now)
					return
				case from.sending < streams && len(from.queues[r]) > 0:
					progress = t.drawFrom(from, r, free, streams) || progress
				}
			}
		}
	}
}

// drawFrom makes a task of the first blocks in a queue that can go together,
// and reports whether the queue has become shorter.
func (t *turn) drawFrom(from *post, r risk, free []*post, streams int) (progress bool) {
	queue, task := from.queues[r], &Task{From: from.Worker}
	var kept []*entry
	looked := 0
	for ; looked < min(len(queue), lookAhead) && !task.isFull(); looked++ {
		e := queue[looked]
		if e.at == nil {
			continue
		}
		if len(task.steps) == 0 && len(kept) == 4 { // their targets are busy, and so most likely are the others'
			break
		}
		if r != untidy && len(task.steps) > 0 && task.bytes+e.length > maxTaskBytes || t.add(task, e, free, streams) {
			kept = append(kept, e)
		}
	}
	rest := looked - len(kept)
	copy(queue[rest:], kept)
	if from.queues[r] = queue[rest:]; rest == len(queue) {
		from.queues[r] = nil
	}
	if len(task.steps) > 0 {
		t.start(task)
		t.Tasks = append(t.Tasks, task)
	}
	return rest > 0
}

// add puts a block into a task, lets it go, or reports that it must wait.
func (t *turn) add(task *Task, e *entry, free []*post, streams int) (wait bool) {
	c, r := t.examine(t.view.Block(e.id))
	if r != e.risk || !c.hasSource(task.From) {
		if t.release(e); r != noRisk {
			t.Notice(e.id)
			t.wakeAt(t.now)
		}
		return false
	}
	s := &step{block: c.Block}
	if r == untidy {
		s.tidy(c)
	} else {
		to, exists := t.target(c, r, task, free, streams)
		if to == nil {
			if !exists {
				t.release(e)
			}
			return exists
		}
		if task.To = to; len(c.sound)+1 >= c.need {
			s.forget = c.lost
		}
	}
	t.dequeue(e)
	task.add(s)
	return false
}

// target returns where a block's next replica goes, if that can be in this
// task; and whether there is any place for it.
func (t *turn) target(c *condition, r risk, task *Task, free []*post, streams int) (to *Worker, exists bool) {
	otherRack := c.wantsOtherRack() && len(t.open) > t.racks[c.rack]
	suits := func(p *post) bool {
		return (!otherRack || p.Rack != c.rack) && c.mayTake(p.Worker) && p.hasRoom(task.bytes+c.Length) && !t.view.Buried(p.Number, c.ID)
	}
	for {
		if task.To != nil && suits(t.posts[task.To.Number-1]) {
			return task.To, true
		}
		if task.To == nil {
			if p := pick(free, t.random, func(p *post) bool { return p.receiving < streams && suits(p) }); p != nil {
				return p.Worker, true
			}
		}
		if exists = slices.ContainsFunc(t.open, suits); exists || !otherRack || r == misplaced {
			return nil, exists || len(task.steps) > 0
		}
		otherRack = false // a replica on the same rack is better than none
	}
}

func (p *Planner) start(task *Task) {
	p.tasks++
	p.running += len(task.steps)
	if p.posts[task.From.Number-1].sending++; task.To != nil {
		p.posts[task.To.Number-1].receiving++
	}
}
