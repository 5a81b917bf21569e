package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
)

// A resident is a program that stays warm between requests. It reads one
// request a line, its words split by tabs, and prints "done" after each.
// It exits when its input ends.
type resident struct {
	command  *exec.Cmd
	requests io.Writer
	replies  *bufio.Scanner
	close    func() error
}

func startResident(command *exec.Cmd) (*resident, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	requests, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	closeOnce := sync.OnceValue(func() error {
		requests.Close()
		if err := command.Wait(); err != nil {
			return fmt.Errorf("%s: %w\n%s", command, err, &stderr)
		}
		return nil
	})
	return &resident{command, requests, bufio.NewScanner(replies), closeOnce}, command.Start()
}

func (r *resident) do(request ...string) error {
	_, err := fmt.Fprintln(r.requests, strings.Join(request, "\t"))
	for err == nil && r.replies.Scan() {
		if r.replies.Text() == "done" {
			return nil
		}
	}
	return errors.Join(fmt.Errorf("no answer to %q", request), r.close())
}
