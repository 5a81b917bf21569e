package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// startPatience bounds a start, which includes replaying the master's log.
const startPatience = 2 * time.Minute

// Options say what [Up] starts.
type Options struct {
	Shape
	Home      string // absolute
	Binary    string // the howdah program
	FreePorts bool   // take free ports for the master where the usual ones are not to be had
}

// Started is the processes that one call of [Up] started. They end with this
// process unless they are detached.
type Started struct {
	Layout   *Layout
	children []*child
}

// Up starts whatever is down of a local cluster, making the cluster if it is
// new, and returns when every node serves. If it fails, nothing that it started
// is left.
func Up(ctx context.Context, options Options) (*Started, error) {
	if _, err := os.Stat(options.Home); err != nil {
		if err := makeDir(options.Home, passable); err != nil {
			return nil, err
		}
	}
	lock, err := lockHome(options.Home)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, startPatience, fmt.Errorf("not ready after %v", startPatience))
	defer cancel()

	previous, _ := Load(options.Home) // plan reports what is wrong with it
	layout, running, err := plan(ctx, options)
	if err != nil {
		return nil, err
	}
	started := &Started{Layout: layout}
	if err = started.launchMissing(options, running); err == nil {
		err = started.awaitReady(ctx, running)
	}
	if err == nil && len(running) > 0 && slices.ContainsFunc(layout.Masters(), func(master *Node) bool { return running[master] == 0 }) {
		err = layout.AwaitRejoin(ctx, layout.Workers())
	}
	if err != nil {
		started.Stop()
		if previous != nil && len(layout.Masters()) > len(previous.Masters()) {
			err = fmt.Errorf("%w; the new masters may have been given votes, so give --masters %d again", err, len(layout.Masters()))
		}
		return nil, errors.Join(err, restore(options.Home, previous))
	}
	return started, nil
}

// restore undoes the saving of a layout that would not start, so that a mistaken
// flag is not remembered.
func restore(home string, previous *Layout) error {
	if previous != nil {
		return previous.Save()
	}
	if err := os.Remove(filepath.Join(home, layoutFile)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// plan returns the layout to run, and the pids of its nodes that run already.
func plan(ctx context.Context, options Options) (*Layout, map[*Node]int, error) {
	layout, err := Load(options.Home)
	if errors.Is(err, ErrNoCluster) {
		layout, err = NewLayout(options.Home, options.Shape)
	}
	if err != nil {
		return nil, nil, err
	}
	before, masters := maps.Clone(layout.Settings), len(layout.Masters())
	if err := layout.reshape(options.Shape); err != nil {
		return nil, nil, err
	}
	running := map[*Node]int{}
	for _, node := range layout.Nodes {
		if pid, err := layout.runningPID(ctx, node); err != nil {
			return nil, nil, err
		} else if pid != 0 {
			running[node] = pid
		}
	}
	if len(running) > 0 && (!maps.Equal(before, layout.Settings) || len(layout.Masters()) > masters) {
		return nil, nil, fmt.Errorf(`the cluster in %s is running with other settings or fewer masters; run "howdah down" first, which keeps its data`, options.Home)
	}
	return layout, running, nil
}

// runningPID returns a node's process, or 0. A process that was killed a moment
// ago still holds its lock, but no longer answers: that one is waited out.
func (l *Layout) runningPID(ctx context.Context, node *Node) (int, error) {
	pid, err := holder(l.Dir(node))
	if pid == 0 {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, stopPatience)
	defer cancel()
	if _, err = askHealth(ctx, node, pid, false); err == nil {
		return pid, nil
	}
	if awaitRelease(ctx, l.Dir(node)) != nil {
		return 0, fmt.Errorf(`%s (process %d) does not answer: %w; stop it with "howdah down"`, node.Name, pid, err)
	}
	return 0, nil
}

func (s *Started) launchMissing(options Options, running map[*Node]int) error {
	missing := slices.DeleteFunc(slices.Clone(s.Layout.Nodes), func(node *Node) bool { return running[node] != 0 })
	listeners := make([]Listeners, len(missing))
	for i, node := range missing {
		var err error
		// Workers that run know the master by its ports.
		if listeners[i], err = s.Layout.listenPatiently(node, options.FreePorts && len(running) == 0); err != nil {
			return err
		}
		defer listeners[i].Close()
	}
	if err := s.Layout.Save(); err != nil {
		return err
	}
	if err := makeDir(filepath.Dir(s.Layout.logPath(s.Layout.Nodes[0])), private); err != nil {
		return err
	}
	withholdInheritedFiles()
	for i, node := range missing {
		child, err := s.Layout.launch(options.Binary, node, listeners[i])
		if err != nil {
			return err
		}
		s.children = append(s.children, child)
	}
	return nil
}

// listenPatiently allows for a killed process, whose ports outlast its lock by a moment.
func (l *Layout) listenPatiently(node *Node, freePorts bool) (Listeners, error) {
	ranBefore := len(node.Addresses) > 0
	for tries := 1; ; tries++ {
		listeners, err := l.Listen(node, freePorts)
		if !errors.Is(err, syscall.EADDRINUSE) {
			return listeners, err
		}
		if !ranBefore || tries == 50 {
			return nil, fmt.Errorf(`%w; or run "howdah down" and "howdah up --free-ports"`, err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (s *Started) awaitReady(ctx context.Context, running map[*Node]int) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, child := range s.children {
		ready := make(chan error, 1)
		go func() { ready <- child.awaitReady() }()
		group.Go(func() error {
			select {
			case err := <-ready:
				return err
			case <-ctx.Done():
				return fmt.Errorf("%s: %w; see %s", child.node.Name, context.Cause(ctx), child.log)
			}
		})
	}
	for node, pid := range running {
		group.Go(func() error {
			if _, err := askHealth(ctx, node, pid, true); err != nil {
				return fmt.Errorf("%s: %w; see %s", node.Name, err, s.Layout.logPath(node))
			}
			return nil
		})
	}
	return group.Wait()
}

// Detach lets the processes outlive this one.
func (s *Started) Detach() error {
	for _, child := range s.children {
		if err := child.detach(); err != nil {
			s.Stop()
			return err
		}
	}
	return nil
}

// Wait returns when the context or all the processes have ended. It tells of
// each process that fails meanwhile.
func (s *Started) Wait(ctx context.Context, failed func(error)) {
	ended := make(chan *child, len(s.children))
	for _, child := range s.children {
		go func() {
			<-child.exited
			ended <- child
		}()
	}
	for range s.children {
		select {
		case child := <-ended:
			if !child.exit.Success() {
				failed(fmt.Errorf(`%s ended (%v); see %s; "howdah up" starts it again`, child.node.Name, child.exit, stderrPath(child.log)))
			}
		case <-ctx.Done():
			return
		}
	}
}

// Stop ends the processes.
func (s *Started) Stop() {
	for _, role := range stopOrder {
		var stopping sync.WaitGroup
		for _, child := range s.children {
			if child.node.Role == role {
				stopping.Go(child.stop)
			}
		}
		stopping.Wait()
	}
}

// Len is the number of processes.
func (s *Started) Len() int { return len(s.children) }
