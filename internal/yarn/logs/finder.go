package logs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/yarn"
)

const (
	listPatience  = 5 * time.Second
	parallelLists = 32
)

// A Finder reads logs wherever they are. It asks workers as this process's user.
type Finder struct {
	web     *http.Client
	archive *Archive // nil if there is none
}

// NewFinder returns a Finder, which must be closed. It reads HDFS as a user, or as this process's if that is empty.
func NewFinder(settings *conf.Conf, user string) (*Finder, error) {
	archive, err := OpenArchive(settings, user)
	if err != nil && !errors.Is(err, ErrNoArchive) {
		return nil, err
	}
	return &Finder{ipc.NewHTTPClient(settings), archive}, nil
}

// Close releases its connections.
func (f *Finder) Close() {
	f.web.CloseIdleConnections()
	if f.archive != nil {
		f.archive.Close()
	}
}

// A Search says where an application's logs may be.
type Search struct {
	Application yarn.ApplicationID
	User        string                 // if it is known
	Workers     map[yarn.NodeID]string // their HTTP addresses
	Ended       bool                   // or it may have; only then is HDFS looked at
	Node        string                 // if set, the host or host:port of the only worker whose logs are wanted
}

func (s Search) wants(node string) bool {
	return s.Node == "" || NodeName(node) == NodeName(s.Node) || strings.HasPrefix(NodeName(node), s.Node+"_")
}

// ErrIncomplete is joined to the errors of workers that could not be asked.
var ErrIncomplete = errors.New("some logs may be missing")

// Each visits every log that it can reach, those of one container together.
// A worker's come from HDFS if they are there, and else from the worker.
func (f *Finder) Each(ctx context.Context, s Search, visit func(Log) error) error {
	archived := map[string]bool{}
	if s.Ended && f.archive != nil {
		files, err := f.archive.list(ctx, s.User, s.Application)
		for i := 0; err == nil && i < len(files); i++ {
			if archived[files[i].Path.Base()] = true; s.wants(files[i].Path.Base()) {
				err = f.archive.read(ctx, files[i], visit)
			}
		}
		if err != nil {
			return err
		}
	}
	var addresses []string
	for id, address := range s.Workers {
		if !archived[NodeName(id.String())] && s.wants(id.String()) {
			addresses = append(addresses, address)
		}
	}
	found, failures := make([][]Log, len(addresses)), make([]error, len(addresses))
	var lists errgroup.Group
	lists.SetLimit(parallelLists)
	for i, address := range addresses {
		lists.Go(func() error {
			if found[i], failures[i] = f.list(ctx, address, s.Application); errors.Is(failures[i], fs.ErrPermission) {
				return failures[i]
			}
			return nil
		})
	}
	if err := lists.Wait(); err != nil {
		return err
	}
	logs := slices.Concat(found...)
	slices.SortStableFunc(logs, func(a, b Log) int { return cmp.Compare(a.Container.String(), b.Container.String()) })
	for _, log := range logs {
		if err := visit(log); err != nil {
			return err
		}
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	return nil
}

func (f *Finder) list(ctx context.Context, address string, app yarn.ApplicationID) (logs []Log, err error) {
	brief, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	body, err := f.get(brief, address, "/ws/v1/node/apps/"+app.String()+"/logs")
	if err != nil {
		return nil, err
	}
	defer body.Close()
	var files []File
	if err := json.NewDecoder(body).Decode(&files); err != nil {
		return nil, fmt.Errorf("list the logs at %s: %w", address, err)
	}
	for _, file := range files {
		logs = append(logs, Log{file, func(offset int64) (io.ReadCloser, error) {
			return f.get(ctx, address, fmt.Sprintf("/node/containerlogs/%v/-/%s?start=%d", file.Container, url.PathEscape(file.Name), offset))
		}})
	}
	return logs, nil
}

func (f *Finder) get(ctx context.Context, address, path string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := f.web.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	reason, _ := io.ReadAll(io.LimitReader(response.Body, 1024)) // any part is of use
	err = fmt.Errorf("the worker at %s: %s", address, strings.TrimSpace(string(reason)))
	if response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusUnauthorized {
		err = fmt.Errorf("%w: %w", fs.ErrPermission, err)
	}
	return nil, err
}

// A Container says where one container's logs may be.
type Container struct {
	ID   yarn.ContainerID
	User string // its application's
	Node string // its worker's host:port, if that is known
	Web  string // its worker's HTTP address, if that is known
}

// Read returns the first bytes of one log, such as "stderr", or, if size is negative,
// its last: from the worker, or else from HDFS.
func Read(ctx context.Context, settings *conf.Conf, c Container, name string, size int64) (string, error) {
	f, err := NewFinder(settings, "")
	if err != nil {
		return "", err
	}
	defer f.Close()
	var text strings.Builder
	found := errors.New("found")
	visit := func(log Log) error {
		if log.Container != c.ID || log.Name != name {
			return nil
		}
		text.Reset()
		return cmp.Or(log.Copy(&text, size), found)
	}
	search := Search{Application: c.ID.Attempt.Application, User: c.User}
	if c.Web != "" {
		search.Workers = map[yarn.NodeID]string{{}: c.Web}
	}
	if err = f.Each(ctx, search, visit); !errors.Is(err, found) {
		search.Workers, search.Ended, search.Node = nil, true, c.Node
		err = cmp.Or(f.Each(ctx, search, visit), err, fmt.Errorf("%s of %v: %w", name, c.ID, fs.ErrNotExist))
	}
	if !errors.Is(err, found) {
		return "", err
	}
	return text.String(), nil
}
