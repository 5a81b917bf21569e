package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/yarn"
)

// Queues is a tree of queues. It never changes once it has been read.
type Queues struct {
	All []*Queue // parents before their children; the first is the root
	// Unsupported names each key that was set and has no effect, with the reason.
	Unsupported []string

	byName           map[string][]*Queue // by path, and by last part
	mappings         []mapping
	mappingsOverride bool
}

// A Queue is one queue's settings, with what it inherits filled in.
type Queue struct {
	Path, Name string
	Parent     *Queue
	Children   []*Queue

	Stopped          bool // it takes no new applications
	FIFO             bool // older applications are served first, and not those with least
	Preemptable      bool // by other queues
	PreemptsWithin   bool
	MasterShare      float64       // of its maximum
	LargestContainer yarn.Resource // boundless unless set
	MaxApplications  int           // that have not ended
	DefaultPriority  int32
	// Lifetimes are zero for none.
	DefaultLifetime, MaxLifetime time.Duration
	Labels                       []string // that it may use; "*" for all
	DefaultLabel                 string

	depth           int
	userLimitFactor float64   // 0 for none
	submit, admin   *auth.ACL // nil unless set here
	capacities      map[string]capacity
	maximums        map[string]capacity // both by label
}

// IsLeaf reports whether applications run in the queue.
func (q *Queue) IsLeaf() bool { return len(q.Children) == 0 }

// Weight returns the queue's capacity if that is set as a weight, and else -1.
func (q *Queue) Weight() float64 {
	if c := q.capacities[""]; c.form == weight {
		return c.number
	}
	return -1
}

// MayUse reports whether the queue's applications may ask for a label.
func (q *Queue) MayUse(label string) bool {
	return label == "" || slices.Contains(q.Labels, "*") || slices.Contains(q.Labels, label)
}

// Find returns a queue by its path, or by its last part if no other has that.
func (qs *Queues) Find(name string) (*Queue, error) {
	found := qs.byName[name]
	if len(found) == 0 {
		found = qs.byName["root."+name]
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("there is no queue %.100q; the queues are %s", name, paths(slices.DeleteFunc(slices.Clone(qs.All), func(q *Queue) bool { return !q.IsLeaf() })))
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("several queues are called %q; name one of %s", name, paths(found))
}

// FindLeaf is Find for a queue that must take applications.
func (qs *Queues) FindLeaf(name string) (*Queue, error) {
	q, err := qs.Find(name)
	if err == nil && !q.IsLeaf() {
		return nil, fmt.Errorf("the queue %s only holds other queues; name one such as %s", q.Path, paths(q.Children))
	}
	return q, err
}

func paths(queues []*Queue) string {
	const most = 20
	var names []string
	for _, q := range queues[:min(len(queues), most)] {
		names = append(names, q.Path)
	}
	if len(queues) > most {
		names = append(names, fmt.Sprintf("and %d more", len(queues)-most))
	}
	return strings.Join(names, ", ")
}

// A User is a name and its groups, the primary one first.
type User struct {
	Name   string
	Groups []string
}

// A mapping sends a user's or a group's applications to a queue.
type mapping struct {
	byGroup    bool
	who, queue string
}

const (
	defaultQueue     = "default"
	userVariable     = "%user"
	primaryGroupName = "%primary_group"
)

// Route returns the name of the queue for a user who asked for one, or for none.
func (qs *Queues) Route(asked string, user User) string {
	asked = cmp.Or(asked, defaultQueue)
	if asked != defaultQueue && !qs.mappingsOverride {
		return asked
	}
	for _, m := range qs.mappings {
		if m.byGroup && !slices.Contains(user.Groups, m.who) || !m.byGroup && m.who != user.Name && m.who != userVariable {
			continue
		}
		// As in Hadoop, a dot in a name does not divide the path.
		part := strings.NewReplacer(".", "_dot_").Replace
		name := strings.NewReplacer(userVariable, part(user.Name), primaryGroupName, part(cmp.Or(user.Groups...))).Replace(m.queue)
		if _, err := qs.FindLeaf(name); err == nil {
			return name
		}
	}
	return asked
}

// MaySubmit reports whether a list on the queue or above it names the user, or none is set.
func (q *Queue) MaySubmit(user User) bool {
	open := true
	for ; q != nil; q = q.Parent {
		if q.submit != nil && q.submit.Lists(user.Name, user.Groups) {
			return true
		}
		open = open && q.submit == nil
	}
	return open
}

// MayAdminister reports whether a list on the queue or above it names the user.
func (q *Queue) MayAdminister(user User) bool {
	return q != nil && (q.admin != nil && q.admin.Lists(user.Name, user.Groups) || q.Parent.MayAdminister(user))
}

// A capacity is a guarantee or a maximum, in one of three forms.
type capacity struct {
	form     form
	number   float64 // a percentage or a weight
	absolute amount
}

type form int

const (
	unset form = iota
	percent
	weight
	absolute
)

type portion struct{ guaranteed, limit amount }

// divide shares a queue's guarantee and maximum on one label among its children.
// Absolute amounts come first, then percentages of the rest, then weights.
func (q *Queue) divide(label string, guaranteed, limit amount) []portion {
	var asked amount
	var percents, weights float64
	capacities := make([]capacity, len(q.Children))
	anySet := slices.ContainsFunc(q.Children, func(child *Queue) bool { return child.capacities[label].form != unset })
	for i, child := range q.Children {
		c := child.capacities[label]
		if !anySet && child.MayUse(label) {
			c = capacity{form: weight, number: 1}
		}
		switch capacities[i] = c; c.form {
		case absolute:
			asked = amount{asked.memoryMB + c.absolute.memoryMB, asked.cores + c.absolute.cores}
		case percent:
			percents += c.number
		case weight:
			weights += c.number
		}
	}
	// Amounts that the cluster cannot meet shrink alike.
	given := asked.min(guaranteed)
	rest := amount{guaranteed.memoryMB - given.memoryMB, guaranteed.cores - given.cores}
	portions := make([]portion, len(q.Children))
	for i, child := range q.Children {
		part := portion{limit: limit}
		switch c := capacities[i]; c.form {
		case absolute:
			part.guaranteed = amount{c.absolute.memoryMB * given.memoryMB / max(asked.memoryMB, 1), c.absolute.cores * given.cores / max(asked.cores, 1)}
		case percent:
			part.guaranteed = rest.times(c.number / max(percents, 100))
		case weight:
			part.guaranteed = rest.times(max(0, 1-percents/100) * c.number / max(weights, 1e-9))
		}
		switch most := child.maximums[label]; most.form {
		case absolute:
			part.limit = limit.min(most.absolute)
		case percent:
			part.limit = limit.times(most.number / 100)
		}
		part.guaranteed = part.guaranteed.min(part.limit)
		portions[i] = part
	}
	return portions
}
