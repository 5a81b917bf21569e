package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	jobWords    = 500
	jobPause    = 2 * time.Second
	jobPatience = 3 * time.Minute
)

// jobs counts the same words again and again, in containers. A job may fail
// under faults; one that says that it has succeeded must be right.
type jobs struct {
	howdah string
	dir    string
	report *report
	files  client
	want   []string
	runs   int
}

func (j *jobs) input() string { return j.dir + "/words" }

func (j *jobs) prepare() error {
	var text bytes.Buffer
	counts, random := map[int]int{}, rand.New(rand.NewPCG(1, 1))
	for text.Len() < 3*blockBytes {
		word := random.IntN(jobWords)
		counts[word]++
		fmt.Fprintln(&text, "word", word)
		counts[-1]++
	}
	j.want = []string{fmt.Sprint("word\t", counts[-1])}
	for word := range jobWords {
		j.want = append(j.want, fmt.Sprint(word, "\t", counts[word]))
	}
	slices.Sort(j.want)
	if err := j.files.create(j.input(), blockBytes); err != nil {
		return err
	}
	if err := errors.Join(j.files.write(text.Bytes()), j.files.close()); err != nil {
		return err
	}
	return j.run() // which also stores the program
}

func (j *jobs) work(running context.Context) {
	for random := rand.New(rand.NewPCG(2, 2)); pause(running, random, jobPause); {
		j.report.outcome("jobs", j.run())
	}
	if err := persist(j.run); err != nil {
		j.report.violation("no job runs on the healed cluster: %v", err)
	}
}

func (j *jobs) run() error {
	j.runs++
	out := fmt.Sprint(j.dir, "/out-", j.runs)
	ctx, cancel := context.WithTimeout(background, jobPatience)
	defer cancel()
	if said, err := exec.CommandContext(ctx, j.howdah, "example", "wordcount", j.input(), out).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, said)
	}
	var lines []string
	err := persist(func() error {
		parts, err := j.files.list(out)
		lines = nil
		for part := range maps.Keys(parts) {
			data, err := j.files.read(out + "/" + part)
			if err != nil {
				return err
			}
			lines = slices.AppendSeq(lines, strings.FieldsFuncSeq(string(data), func(r rune) bool { return r == '\n' }))
		}
		return err
	})
	if slices.Sort(lines); err != nil || !slices.Equal(lines, j.want) {
		j.report.violation("a job succeeded, and %s has %d lines that are not the %d right ones: %v", out, len(lines), len(j.want), err)
	}
	return nil
}
