// Package yarnlogs is "yarn logs", with Apache's flags, output and exit codes, and -f.
package yarnlogs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/cli/toolkit"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/wait"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
	"github.com/howdah-dev/howdah/internal/yarn/logs"
)

const exitFailure = 255

// Between two looks, -f waits this long, and longer for each worker that it must ask.
const (
	followPause    = 100 * time.Millisecond
	pausePerWorker = 5 * time.Millisecond
)

// Run runs the command.
func Run(ctx context.Context, settings *conf.Conf, args []string, stdout, stderr io.Writer) (exitCode int) {
	settings, args, err := toolkit.GenericOptions(settings, args)
	if slices.Contains(args, "-help") {
		fmt.Fprint(stdout, Usage)
		return 0
	}
	c := &command{stdout: stdout, stderr: stderr}
	if err == nil {
		c.options, err = parse(args)
	}
	if err != nil {
		fmt.Fprintf(stderr, "logs: %v\n%s", err, Usage)
		return exitFailure
	}
	if err := c.run(ctx, settings); err != nil {
		if ctx.Err() == nil {
			fmt.Fprintf(stderr, "logs: %v\n", err)
		}
		return exitFailure
	}
	return 0
}

type command struct {
	*options
	stdout, stderr io.Writer
	cluster        *client.Client
	finder         *logs.Finder

	search           logs.Search
	masterContainers []yarn.ContainerID
	found            int
	last             logs.File
	printedBytes     int64
}

func (c *command) run(ctx context.Context, settings *conf.Conf) (err error) {
	c.cluster = client.New(client.Config{Conf: settings})
	defer c.cluster.Close()
	if c.finder, err = logs.NewFinder(settings, ""); err != nil {
		return err
	}
	defer c.finder.Close()
	switch {
	case c.follow:
		err = c.followAll(ctx)
	case c.containers:
		err = c.each(ctx, c.listContainer)
	case c.fileTable:
		err = c.each(ctx, c.listFile)
	case c.nodes:
		err = c.listNodes(ctx)
	default:
		err = c.each(ctx, c.print)
	}
	if err == nil && c.found == 0 {
		return fmt.Errorf("found no such logs of %v: it may have started no container, or they may have expired or be another user's", c.application)
	}
	return err
}

// locate asks the master where the application stands.
func (c *command) locate(ctx context.Context) error {
	app, err := c.cluster.Application(ctx, c.application)
	forgotten := ipc.Is(err, yarn.ApplicationNotFoundException)
	if err != nil && !forgotten {
		return err
	}
	c.search = logs.Search{Application: c.application, User: app.User, Ended: forgotten || app.Ended(), Workers: map[yarn.NodeID]string{}, Node: c.node}
	if forgotten {
		c.search.User = c.owner
	}
	nodes, err := c.cluster.AllNodes(ctx)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if slices.Contains([]string{"RUNNING", "UNHEALTHY", "DECOMMISSIONING"}, node.State) {
			c.search.Workers[node.ID] = node.HTTPAddress
		}
	}
	if c.masters == nil {
		return nil
	}
	c.masterContainers, err = c.cluster.MasterContainers(ctx, c.application)
	c.masterContainers = slices.DeleteFunc(c.masterContainers, func(id yarn.ContainerID) bool {
		number := int(id.Attempt.Number)
		return len(c.masters) > 0 && !slices.Contains(c.masters, number) && (number != app.Attempt || !slices.Contains(c.masters, -1))
	})
	return err
}

func (c *command) wants(f logs.File) bool {
	return (c.container == yarn.ContainerID{} || f.Container == c.container) &&
		(c.attempt == "" || f.Container.Attempt.String() == c.attempt) &&
		(c.masters == nil || slices.Contains(c.masterContainers, f.Container)) &&
		(c.files == nil || slices.ContainsFunc(c.files, func(pattern *regexp.Regexp) bool { return pattern.MatchString(f.Name) }))
}

func (c *command) each(ctx context.Context, visit func(logs.Log) error) error {
	if err := c.locate(ctx); err != nil {
		return err
	}
	return c.finder.Each(ctx, c.search, func(log logs.Log) error {
		if !c.wants(log.File) {
			return nil
		}
		err := visit(log)
		c.found, c.last = c.found+1, log.File
		return err
	})
}

func (c *command) print(log logs.Log) error {
	if c.printedBytes += min(log.Size, max(c.size, -c.size)); c.limitMB >= 0 && c.printedBytes > c.limitMB<<20 {
		return fmt.Errorf("the logs hold more than %d MB; choose among them, or raise -size_limit_mb", c.limitMB)
	}
	if c.out == "" {
		return printTo(c.stdout, log, c.size)
	}
	dir, flags := filepath.Join(c.out, filepath.Base(logs.NodeName(log.Node))), os.O_TRUNC
	if log.Container == c.last.Container {
		flags = os.O_APPEND
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, log.Container.String()), os.O_WRONLY|os.O_CREATE|flags, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(printTo(file, log, c.size), file.Close())
}

func printTo(out io.Writer, log logs.Log, size int64) error {
	err := log.Print(out, size)
	if err == nil && !log.Aggregated {
		_, err = fmt.Fprintln(out)
	}
	return err
}

func (c *command) listContainer(log logs.Log) (err error) {
	if c.found == 0 {
		fmt.Fprintln(c.stdout, "Application State:", map[bool]string{true: "Completed.", false: "Running."}[c.search.Ended])
	}
	if log.Container != c.last.Container {
		_, err = fmt.Fprintln(c.stdout, log.Heading())
	}
	return err
}

func (c *command) listFile(log logs.Log) error {
	const row = "%30v\t%30v\t%30v\t%30v\n"
	if log.Container != c.last.Container {
		rule := strings.Repeat("=", len(log.Heading()))
		fmt.Fprintf(c.stdout, "%s\n%s\n"+row+"%[2]s%[2]s\n", log.Heading(), rule, "LogFile", "LogLength", "LastModificationTime", "LogAggregationType")
	}
	_, err := fmt.Fprintf(c.stdout, row, log.Name, log.Size, log.Modified.Local().Format(logs.TimeLayout), log.Place())
	return err
}

func (c *command) listNodes(ctx context.Context) error {
	var nodes []string
	err := c.each(ctx, func(log logs.Log) error {
		nodes = append(nodes, logs.NodeName(log.Node)+"\n")
		return nil
	})
	slices.Sort(nodes)
	_, lost := fmt.Fprintln(c.stdout, strings.Join(slices.Compact(nodes), ""))
	return errors.Join(err, lost)
}

// followAll prints what is new in each log, as tail does, until all have ended.
func (c *command) followAll(ctx context.Context) error {
	printed, current, warned := map[string]int64{}, "", false
	for first := true; ; first = false {
		running := false
		err := c.each(ctx, func(log logs.Log) error {
			name := log.Container.String() + "/" + log.Name
			done, size := printed[name], -log.Size
			if first && c.size < 0 {
				size = c.size
			} else if done <= log.Size || log.Aggregated { // else it was emptied, and starts again
				size = min(done-log.Size, 0)
			}
			if printed[name], running = log.Size, running || log.Running; size == 0 || log.Size == 0 {
				return nil
			}
			if name != current {
				fmt.Fprintf(c.stdout, "%s==> %s <==\n", strings.Repeat("\n", min(len(current), 1)), name)
				current = name
			}
			return log.Copy(c.stdout, size)
		})
		over := c.search.Ended && !running || c.container != yarn.ContainerID{} && c.found > 0 && !running && err == nil
		if over || err != nil && !errors.Is(err, logs.ErrIncomplete) {
			return err
		}
		if err != nil && !warned {
			fmt.Fprintf(c.stderr, "logs: %v\n", err)
			warned = true
		}
		if err := wait.Sleep(ctx, followPause+time.Duration(len(c.search.Workers))*pausePerWorker); err != nil {
			return err
		}
	}
}
