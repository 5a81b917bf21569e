package scheduler

import (
	"fmt"
	"strings"
	"testing"
)

func TestShares(t *testing.T) {
	w := newWorld(t, usual, `
		root.queues=fixed,half,one,three
		root.fixed.capacity=[memory=20Gi,vcores=4]
		root.fixed.maximum-capacity=[memory=30720]
		root.half.capacity=50
		root.half.maximum-capacity=80
		root.half.queues=x,y
		root.half.y.maximum-capacity=25
		root.one.capacity=1w
		root.three.capacity=3w`, 100)
	var got string
	for _, q := range w.queues.All[1:] {
		u := w.Usage(q, "")
		got += fmt.Sprintf("%s %d/%d..%d/%d; ", q.Name, u.Guaranteed.MemoryMB>>10, u.Guaranteed.Cores, u.Maximum.MemoryMB>>10, u.Maximum.Cores)
	}
	if want := "fixed 20/4..30/100; half 40/48..80/80; x 20/24..80/80; y 20/20..20/20; one 10/12..100/100; three 30/36..100/100; "; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for lines, want := range map[string]string{
		"root.queues=a,b\nroot.a.capacity=30\nroot.b.capacity=30":     "add up to 60%",
		"root.default.capacity=lots":                                  `root.default.capacity: "lots" is not a percentage`,
		"root.default.capacity=NaN":                                   "is not a percentage",
		"root.default.capacity=[memory=1,yarn.io/gpu=1]":              "is not a percentage",
		"root.default.capacity=100\nroot.default.maximum-capacity=50": "less than the queue's capacity",
		"root.queues=a,a":                                             "listed twice",
		"root.queues=a.b":                                             "cannot name a queue",
		"root.queues=,":                                               "names no queue",
		"root.default.state=PAUSED":                                   "STOPPED or RUNNING",
		"queue-mappings=u:ann:gold":                                   `there is no queue "gold"`,
		"queue-mappings=u:%user:%secondary_group":                     "has a variable other than",
		"root.default.acl_application_max_priority=[user=ann]":        "does not have this access list",
	} {
		if _, err := ParseQueues(settings(lines)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", lines, err, want)
		}
	}
}

func TestWhatHasNoEffectIsNamed(t *testing.T) {
	queues := mustParse(t, `
		root.default.acl_application_max_priority=*
		root.default.minimum-user-limit-percent=100
		queue-mappings=
		node-locality-delay=40
		root.default.max-parallel-apps=3
		root.typo.capacity=10`)
	got := strings.ReplaceAll(strings.Join(queues.Unsupported, "\n"), keyPrefix, "")
	if want := `node-locality-delay: the delay is a time, howdah.yarn.locality.delay
root.default.max-parallel-apps: Howdah does not have this setting
root.typo.capacity: Howdah does not have this setting, or no parent lists its queue`; got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestNamesRoutesAndAccess(t *testing.T) {
	queues := mustParse(t, `
		root.queues=default,a,b
		root.a.queues=etl,ann
		root.b.queues=etl
		root.a.acl_submit_applications=bob ops
		root.a.ann.acl_submit_applications=ann
		root.b.acl_administer_queue= ops
		queue-mappings=u:%user:a.%user,g:ops:b.etl`)
	for name, want := range map[string]string{"ann": "root.a.ann", "b.etl": "root.b.etl", "etl": "several", "a": "only holds other", "z": "the queues are root.default,"} {
		if q, err := queues.FindLeaf(name); err == nil && q.Path != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, %v", name, q, err)
		}
	}
	ann, eve, operator := User{Name: "ann"}, User{Name: "eve"}, User{"joe", []string{"ops"}}
	if got := fmt.Sprintln(queues.Route("", ann), queues.Route("b.etl", ann), queues.Route("default", operator), queues.Route("", eve)); got != "a.ann b.etl b.etl default\n" {
		t.Errorf("they go to %s", got)
	}
	own, _ := queues.Find("ann")
	open, _ := queues.Find("b.etl")
	if !own.MaySubmit(ann) || !own.MaySubmit(operator) || own.MaySubmit(eve) || !open.MaySubmit(eve) || !open.MayAdminister(operator) || open.MayAdminister(eve) {
		t.Error("an access list was misread")
	}
}

// Whatever is accepted gives no queue more than the cluster, nor a guarantee above its maximum.
func FuzzParseQueues(f *testing.F) {
	f.Add(threeQueues)
	f.Add("root.queues=a,b\nroot.a.capacity=[memory=2Gi,vcores=1]\nroot.b.accessible-node-labels.x.capacity=2w\nqueue-mappings=u:a:b")
	f.Fuzz(func(t *testing.T, lines string) {
		if _, err := ParseQueues(settings(lines)); err != nil {
			return
		}
		w := newWorld(t, usual, lines, 8)
		for _, q := range w.queues.All {
			if u := w.Usage(q, ""); !nothing.FitsIn(u.Guaranteed) || !u.Guaranteed.FitsIn(u.Maximum) || !u.Maximum.FitsIn(u.Total) {
				t.Errorf("%s has %+v", q.Path, u)
			}
		}
	})
}
