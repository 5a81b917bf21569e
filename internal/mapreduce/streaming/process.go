package streaming

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	chunkBytes     = 64 << 10
	maxLineBytes   = 128 << 20
	stderrEndBytes = 4 << 10
)

// A command is how to run a mapper, a combiner or a reducer, and what to do with what it says.
type command struct {
	title       string   // for errors
	argv        []string // argv[0] is a path
	dir         string   // removed when the command stops
	environment []string
	patience    time.Duration // for a command that neither reads nor writes; 0 has no end
	anyExit     bool          // a code other than 0 is no failure

	alive  func()    // is called while the command is waited for, since it has a time limit of its own
	log    io.Writer // gets the lines of stderr that are not consumed
	stdout func(line string)
	stderr func(line string) (consumed bool)
}

// A process is a running command. Its helpers only move chunks: the command's functions are
// called from write and finish, on the caller's goroutine, as the engine requires.
type process struct {
	command
	ctx    context.Context
	cancel context.CancelFunc
	child  *exec.Cmd
	pipes  []*os.File // our ends

	pending  []byte // for stdin
	input    chan []byte
	spare    chan []byte
	streams  [2]stream
	exited   chan struct{}
	ticker   *time.Ticker
	lastSaid []byte // the end of stderr
}

// A stream is stdout or stderr.
type stream struct {
	chunks chan string // nil once it has ended
	lines  lineSplitter
}

// start runs a command, in a process group of its own. The caller must call stop.
func (c command) start(ctx context.Context) (*process, error) {
	p := &process{command: c, input: make(chan []byte), spare: make(chan []byte, 2), exited: make(chan struct{})}
	p.ticker = time.NewTicker(min(time.Second, cmp.Or(max(c.patience/4, 0), time.Second)))
	p.ctx, p.cancel = context.WithCancel(ctx)
	if err := p.spawn(); err != nil {
		p.stop()
		return nil, fmt.Errorf("%s cannot start: %w", c.title, err)
	}
	p.streams[0] = stream{make(chan string), lineSplitter{emit: c.stdout}}
	p.streams[1] = stream{make(chan string), lineSplitter{emit: p.noteStderr}}
	go p.feed(p.pipes[0])
	go p.drain(p.pipes[1], p.streams[0].chunks)
	go p.drain(p.pipes[2], p.streams[1].chunks)
	go func() {
		_ = p.child.Wait() // finish reads its state
		close(p.exited)
	}()
	return p, nil
}

func (p *process) spawn() error {
	var theirs [3]*os.File
	for i := range theirs {
		ours, other, err := os.Pipe()
		if err != nil {
			return err
		}
		if i == 0 {
			ours, other = other, ours
		}
		defer other.Close()
		p.pipes, theirs[i] = append(p.pipes, ours), other
	}
	run := func(argv []string) error {
		child := &exec.Cmd{
			Path: argv[0], Args: argv, Dir: p.dir, Env: p.environment,
			Stdin: theirs[0], Stdout: theirs[1], Stderr: theirs[2], SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
		}
		err := child.Start()
		if err == nil {
			p.child = child
		}
		return err
	}
	err := run(p.argv)
	// A side file that has just been written is still open in any child that is between fork and exec.
	for pause := time.Millisecond; errors.Is(err, syscall.ETXTBSY) && pause < time.Second; pause *= 2 {
		time.Sleep(pause)
		err = run(p.argv)
	}
	if errors.Is(err, syscall.ENOEXEC) { // a script without "#!" is the shell's, as on Hadoop
		err = run(append([]string{"/bin/sh"}, p.argv...))
	}
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf(`%w; if it is a script, its "#!" line names a program that this worker lacks, or ends in a carriage return`, err)
	}
	return err
}

// feed drops what a command does not want: like head(1), it may end before its input does.
func (p *process) feed(stdin *os.File) {
	defer stdin.Close()
	for {
		select {
		case chunk, more := <-p.input:
			if !more {
				return
			}
			_, _ = stdin.Write(chunk)
			select {
			case p.spare <- chunk[:0]:
			default:
			}
		case <-p.ctx.Done():
			return
		}
	}
}

func (p *process) drain(from io.Reader, chunks chan<- string) {
	defer close(chunks)
	for buffer := make([]byte, chunkBytes); ; {
		n, err := from.Read(buffer)
		if err != nil { // a pipe ends, or stop closes it
			return
		}
		select {
		case chunks <- string(buffer[:n]):
		case <-p.ctx.Done():
			return
		}
	}
}

// write gives the command one line.
func (p *process) write(key, separator, value string) error {
	p.pending = append(append(append(p.pending, key...), separator...), value...)
	if p.pending = append(p.pending, '\n'); len(p.pending) < chunkBytes-256 {
		return nil
	}
	return p.flush()
}

func (p *process) flush() error {
	for sent := false; !sent; {
		if err := p.step(p.input, nil, &sent); err != nil {
			return err
		}
	}
	select {
	case p.pending = <-p.spare:
	default:
		p.pending = make([]byte, 0, chunkBytes)
	}
	select {
	case <-p.exited:
		if p.outcome() != nil { // there is no point in reading on
			return p.await()
		}
	default:
	}
	return nil
}

// step waits for one thing to happen: the command says something, or else it takes
// what is pending from input, or exits, and then done is set.
func (p *process) step(input chan<- []byte, exited <-chan struct{}, done *bool) error {
	for since := time.Now(); ; {
		p.alive()
		select {
		case input <- p.pending:
			*done = true
			return nil
		case <-exited:
			*done = true
			return nil
		case chunk, more := <-p.streams[0].chunks:
			return p.take(&p.streams[0], chunk, more)
		case chunk, more := <-p.streams[1].chunks:
			return p.take(&p.streams[1], chunk, more)
		case <-p.ticker.C:
			if p.patience <= 0 || time.Since(since) < p.patience {
				continue
			}
			p.streams[1].lines.finish()
			return p.failure(fmt.Sprintf("timed out: it has neither read nor written for %v; "+
				`have it print "reporter:status:" lines on stderr, or raise mapreduce.task.timeout`, p.patience))
		case <-p.ctx.Done():
			return context.Cause(p.ctx)
		}
	}
}

func (p *process) take(s *stream, chunk string, more bool) error {
	if !more {
		s.chunks = nil
		s.lines.finish()
	} else if s.lines.split(chunk); s.lines.partial.Len() > maxLineBytes {
		return p.failure(fmt.Sprintf("has printed more than %d MB without ending the line", maxLineBytes>>20))
	}
	return nil
}

// finish ends the command's input, and waits for all its output and its exit.
func (p *process) finish() error {
	if err := p.flush(); err != nil {
		return err
	}
	close(p.input)
	return p.await()
}

func (p *process) await() (err error) {
	exited := false
	for err == nil && !exited {
		err = p.step(nil, p.exited, &exited)
	}
	if err == nil && p.outcome() != nil {
		p.kill() // its children may hold its output open
	}
	for err == nil && (p.streams[0].chunks != nil || p.streams[1].chunks != nil) {
		err = p.step(nil, nil, nil)
	}
	if err != nil {
		return err
	}
	return p.outcome()
}

// outcome judges a command that has exited.
func (p *process) outcome() error {
	status := p.child.ProcessState.Sys().(syscall.WaitStatus)
	switch {
	case p.anyExit || p.child.ProcessState.Success():
		return nil
	case status.Signaled():
		return p.failure(fmt.Sprintf("was ended by signal %d (%v)", status.Signal(), status.Signal()))
	}
	return p.failure(fmt.Sprint("exited with code ", status.ExitStatus()))
}

func (p *process) noteStderr(line string) {
	if p.stderr(line) {
		return
	}
	fmt.Fprintln(p.log, line)
	p.lastSaid = append(append(p.lastSaid, line[max(0, len(line)-stderrEndBytes):]...), '\n')
	if len(p.lastSaid) > 4*stderrEndBytes {
		p.lastSaid = append(p.lastSaid[:0], p.lastSaid[len(p.lastSaid)-stderrEndBytes:]...)
	}
}

func (p *process) failure(what string) error {
	if len(p.lastSaid) == 0 {
		return fmt.Errorf("%s %s", p.title, what)
	}
	end := string(p.lastSaid[max(0, len(p.lastSaid)-stderrEndBytes):])
	return fmt.Errorf("%s %s; its stderr ends:\n%s", p.title, what, strings.TrimRight(end, "\n"))
}

func (p *process) kill() { _ = syscall.Kill(-p.child.Process.Pid, syscall.SIGKILL) } // it fails if none is left

// stop kills whatever is left of the command, and of its children.
func (p *process) stop() {
	p.cancel()
	p.ticker.Stop()
	if p.child != nil {
		p.kill()
		<-p.exited
	}
	for _, pipe := range p.pipes {
		pipe.Close()
	}
	_ = os.RemoveAll(p.dir) // the executor removes what is left when it ends
}

// A lineSplitter cuts chunks into lines. As in Hadoop, a line ends at \n, \r or \r\n.
type lineSplitter struct {
	emit    func(line string)
	partial strings.Builder
	afterCR bool
}

func (l *lineSplitter) split(chunk string) {
	if chunk == "" {
		return
	}
	skipLF := l.afterCR
	if l.afterCR = strings.HasSuffix(chunk, "\r"); skipLF {
		chunk = strings.TrimPrefix(chunk, "\n")
	}
	if strings.Contains(chunk, "\r") {
		chunk = lineEnds.Replace(chunk)
	}
	for {
		end := strings.IndexByte(chunk, '\n')
		if end < 0 {
			l.partial.WriteString(chunk)
			return
		}
		if l.partial.Len() == 0 {
			l.emit(chunk[:end])
		} else {
			l.partial.WriteString(chunk[:end])
			l.finish()
		}
		chunk = chunk[end+1:]
	}
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// finish gives out a last line that has no end.
func (l *lineSplitter) finish() {
	if line := l.partial.String(); line != "" {
		l.partial.Reset()
		l.emit(line)
	}
}
