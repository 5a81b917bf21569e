package resourcemanager

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/yarn/scheduler"
)

// files are the settings that are read again at each takeover and by rmadmin.
// What was last put into force is kept, so that a half-edited file cannot stop a takeover.
type files struct {
	conf *conf.Conf
	dir  string
	log  *slog.Logger

	mu       sync.Mutex
	queues   *scheduler.Queues
	excluded map[string]bool
}

func (f *files) readAll() error {
	queues, err := scheduler.LoadQueues(f.conf, f.dir)
	if err != nil {
		return err
	}
	f.keepQueues(queues)
	_, err = f.readExcluded()
	return err
}

func (f *files) last() (*scheduler.Queues, map[string]bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.queues, f.excluded
}

func (f *files) keepQueues(queues *scheduler.Queues) {
	for _, key := range queues.Unsupported {
		f.log.Warn("unsupported queue setting", "setting", key)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.queues = queues
}

func (f *files) readExcluded() (map[string]bool, error) {
	excluded := map[string]bool{}
	if path := conf.ExcludedWorkers.Get(f.conf); path != "" {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", conf.ExcludedWorkers.Name, err)
		}
		if strings.HasSuffix(strings.ToLower(path), ".xml") {
			return nil, fmt.Errorf("%s: Howdah does not read the XML form; list one host on each line of a plain file", conf.ExcludedWorkers.Name)
		}
		for line := range strings.Lines(string(data)) {
			line, _, _ = strings.Cut(line, "#")
			for name := range strings.FieldsSeq(line) {
				excluded[name] = true
			}
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.excluded = excluded
	return excluded, nil
}
