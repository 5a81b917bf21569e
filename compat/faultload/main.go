// Command faultload is the clients' side of the fault run. It works on a cluster
// through the Go and the Java client until its input ends, then checks all that
// it was promised, and prints a report in JSON.
//
//	faultload SEED FOLDER HOWDAH JAVA_COMMAND...
//
// A call may fail while the cluster is under faults. What it may never do is
// give an answer that no order of the calls explains, or bytes that were not written.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// settlePatience is how long a healed cluster may take to give a file back.
const settlePatience = 3 * time.Minute

// A report counts what was done, and lists every broken promise.
type report struct {
	mu         sync.Mutex
	Counts     map[string]int64
	Violations []string
}

func (r *report) count(name string, n int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Counts[name] += n
}

// outcome counts a call, and reports whether it succeeded.
func (r *report) outcome(name string, err error) bool {
	if err != nil {
		log.Printf("%s failed: %.600v", name, err)
		name += " failed"
	}
	r.count(name, 1)
	return err == nil
}

func (r *report) violation(format string, args ...any) {
	log.Printf("VIOLATION: "+format, args...)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Violations = append(r.Violations, fmt.Sprintf(format, args...))
}

// warmedUp fails until the JVM has loaded all that it needs, which on a busy
// machine can outlast a short run. Successes are counted from then on.
func (r *report) warmedUp() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Counts["Java appends"] == 0 {
		return errors.New("the Java client has not appended to any file")
	}
	maps.DeleteFunc(r.Counts, func(name string, _ int64) bool { return !strings.HasSuffix(name, " failed") })
	return nil
}

func main() {
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	seed, err := strconv.ParseUint(os.Args[1], 10, 64)
	must(err)
	jvm, err := startJava(os.Args[4:])
	must(err)
	r := &report{Counts: map[string]int64{}}
	root := os.Args[2]
	names, jobs := newHistory(r, root+"/names"), &jobs{howdah: os.Args[3], dir: root + "/jobs", report: r, files: newGoClient()}
	must(jobs.prepare())

	running, stop := context.WithCancel(context.Background())
	var working sync.WaitGroup
	for i, open := range []func() client{newGoClient, newGoClient, jvm.client} {
		random := func(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, uint64(i)<<8|stream)) }
		for stream := range uint64(2) {
			c := open()
			working.Go(func() { names.work(running, c, random(stream)) })
		}
		w := &writer{client: open(), report: r, random: random(2), dir: fmt.Sprint(root, "/data/", i)}
		working.Go(func() { w.work(running) })
	}
	working.Go(func() { jobs.work(running) })
	must(persist(r.warmedUp))
	fmt.Println("started")

	_, _ = io.Copy(io.Discard, os.Stdin) // any end is the signal
	stop()
	working.Wait()
	names.check()
	must(json.NewEncoder(os.Stdout).Encode(r))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// pause waits for a time around the mean, and reports whether the run goes on.
func pause(running context.Context, random *rand.Rand, mean time.Duration) bool {
	select {
	case <-time.After(time.Duration(random.ExpFloat64() * float64(mean))):
		return running.Err() == nil
	case <-running.Done():
		return false
	}
}

// persist repeats a step until it succeeds, for as long as a healed cluster may need.
func persist(step func() error) error {
	for deadline := time.Now().Add(settlePatience); ; time.Sleep(500 * time.Millisecond) {
		if err := step(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
