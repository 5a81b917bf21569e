package store

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/howdah-dev/howdah/internal/durable"
)

// A version covers everything in a data folder.
const (
	firstVersion      = 1
	loggedSyncVersion = 2 // a record may hold bytes that follow those of a file
	formatVersion     = loggedSyncVersion
)

// The contents of a data folder.
const (
	lockFile     = "lock"
	identityFile = "identity.json"
	journalDir   = "journal"
	indexDir     = "index"
	blocksDir    = "blocks"
)

// An identity says whose a disk is.
type identity struct {
	Version int    `json:"version"`
	Disk    string `json:"disk"`
	Worker  string `json:"worker"`
	Cluster string `json:"cluster"` // empty until the worker has joined one
	// Salt is a secret in the mark of each record, so that no user's data can pass for one.
	Salt string `json:"salt"`
}

// Worker returns the id that this worker's disks carry.
func (s *Store) Worker() string { return s.disks[0].identity.Worker }

// Cluster returns the id of the cluster that the disks belong to, or "".
func (s *Store) Cluster() string { return s.disks[0].identity.Cluster }

// Join durably gives the disks to a cluster, unless they belong to another. It
// must not run concurrently with itself or Cluster.
func (s *Store) Join(cluster string) error {
	for _, d := range s.disks {
		switch d.identity.Cluster {
		case cluster:
		case "":
			d.identity.Cluster = cluster
			if err := d.saveIdentity(); err != nil {
				return fmt.Errorf("data folder %s: %w", d.dir, err)
			}
		default:
			return fmt.Errorf("data folder %s belongs to cluster %s, not to %s", d.dir, d.identity.Cluster, cluster)
		}
	}
	return nil
}

// Upgrade moves the disks to the newest format, which older programs refuse.
// Until then they keep the one that they have, and new ones get the first. It
// must not run concurrently with itself or Join.
func (s *Store) Upgrade() (err error) {
	for _, d := range s.disks {
		if d.logsSyncs.Load() || d.err() != nil {
			continue
		}
		d.identity.Version = formatVersion
		failure := d.saveIdentity()
		d.logsSyncs.Store(failure == nil)
		err = errors.Join(err, failure)
	}
	return err
}

// claim locks the folder and reads its identity, which a new folder lacks.
func (d *disk) claim() (err error) {
	if err := d.fs.MkdirAll(d.dir, 0o700); err != nil {
		return err
	}
	if d.lock, err = d.fs.Lock(d.path(lockFile)); err != nil {
		return fmt.Errorf("cannot lock it; is another worker using it? %w", err)
	}
	file, err := d.fs.Open(d.path(identityFile))
	if errors.Is(err, fs.ErrNotExist) {
		if segments, _ := d.fs.List(d.path(journalDir)); len(segments) > 0 {
			return fmt.Errorf("it holds replicas but no %s; restore that file, or move the folder away to start empty", identityFile)
		}
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if err := json.NewDecoder(io.LimitReader(file, 1<<16)).Decode(&d.identity); err != nil {
		return fmt.Errorf("%s is damaged: %w", identityFile, err)
	}
	if d.identity.Version < firstVersion || d.identity.Version > formatVersion {
		return fmt.Errorf("it has format %d and this Howdah reads format %d; run the version that wrote it", d.identity.Version, formatVersion)
	}
	d.logsSyncs.Store(d.identity.Version >= loggedSyncVersion)
	return nil
}

// agreeOnIdentity checks that the disks are one worker's, and gives the new ones to it.
func agreeOnIdentity(disks []*disk) error {
	var worker, cluster string
	seen := map[string]*disk{}
	for _, d := range disks {
		id := d.identity
		if id.Version == 0 {
			continue
		}
		worker, cluster = cmp.Or(worker, id.Worker), cmp.Or(cluster, id.Cluster)
		if id.Worker != worker || cmp.Or(id.Cluster, cluster) != cluster {
			return fmt.Errorf("data folder %s belongs to worker %s of cluster %s, but those before it to worker %s of cluster %s; give each worker its own folders",
				d.dir, id.Worker, id.Cluster, worker, cluster)
		}
		if twin := seen[id.Disk]; twin != nil {
			return fmt.Errorf("data folders %s and %s are copies of one disk; leave one out", twin.dir, d.dir)
		}
		seen[id.Disk] = d
	}
	worker = cmp.Or(worker, rand.Text())
	for _, d := range disks {
		var err error
		if d.identity.Version == 0 {
			d.identity = identity{firstVersion, "DS-" + rand.Text(), worker, cluster, rand.Text()}
			err = d.format()
		} else if d.identity.Cluster != cluster { // a Join was cut short
			d.identity.Cluster = cluster
			err = d.saveIdentity()
		}
		if err != nil {
			return fmt.Errorf("data folder %s: %w", d.dir, err)
		}
	}
	return nil
}

func (d *disk) format() error {
	for _, name := range []string{journalDir, blocksDir} {
		if err := d.fs.MkdirAll(d.path(name), 0o700); err != nil {
			return err
		}
	}
	// Any folder above may be as new as this one. One that we may not open is not.
	for dir, below := d.dir, ""; dir != below; dir, below = d.fs.PathDir(dir), dir {
		if err := durable.SyncDir(d.fs, dir); err != nil && dir == d.dir {
			return err
		}
	}
	return d.saveIdentity()
}

func (d *disk) saveIdentity() error {
	text, err := json.MarshalIndent(d.identity, "", "  ")
	if err != nil {
		return err
	}
	return durable.ReplaceOn(d.fs, d.path(identityFile), append(text, '\n'))
}
