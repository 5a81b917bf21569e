package admin

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/howdah-dev/howdah/internal/cluster"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/durable"
	pb "github.com/howdah-dev/howdah/internal/proto/consensuspb"
)

// backUp leaves the file as it was unless the whole backup has arrived, been checked and been synced.
func backUp(c *call) error {
	path := c.args[0]
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; name the file for the backup", path)
	}
	return c.withLeader(func(leader pb.PeerClient) error {
		rows, err := consensus.Fetch(c.ctx, leader, true)
		if err != nil {
			return err
		}
		file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.part") // only its owner may read it
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		index, count, err := consensus.Verify(io.TeeReader(rows, file))
		if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
			return err
		}
		if err := os.Rename(file.Name(), path); err != nil {
			return err
		}
		if err = durable.SyncDir(vfs.Default, filepath.Dir(path)); err == nil {
			c.printf("Saved %d rows, as of change %d, in %s.\n", count, index, path)
		}
		return err
	})
}

func inspectMetadata(c *call) error {
	path := c.args[0]
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		term, index, err := consensus.Inspect(consensus.Config{Dir: cluster.StateDir(path)})
		if err == nil {
			c.printf("The log in %s ends in term %d, at change %d.\n", path, term, index)
		}
		return err
	}
	index, count, err := consensus.Verify(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	c.printf("%s is whole: %d rows, as of change %d.\n", path, count, index)
	return nil
}

const nextSteps = "Start this master; it is the cluster's only one. Others join it once their own \"state\" folders have been moved away.\n"

func restoreBackup(c *call) error {
	file, err := os.Open(c.args[0])
	if err != nil {
		return err
	}
	defer file.Close()
	if err := consensus.Restore(consensus.Config{Dir: cluster.StateDir(c.args[1])}, file, time.Now()); err != nil {
		return fmt.Errorf("cannot restore %s: %w", c.args[0], err)
	}
	c.printf("Restored %s in %s. %s", c.args[0], c.args[1], nextSteps)
	return nil
}

func recoverMaster(c *call) error {
	dir := cluster.StateDir(c.args[0])
	if _, err := os.Stat(dir); err != nil {
		return fmt.Errorf("%w; name the folder of a master that has survived", err)
	}
	greetings, _ := c.greetMasters() // none need answer
	for _, greeting := range greetings {
		if greeting.Serving {
			return fmt.Errorf(`%s leads, so nothing needs recovery; to replace a master, move its "state" folder away and start it`, greeting.Self.Name)
		}
	}
	if err := consensus.Recover(consensus.Config{Dir: dir}, time.Now()); err != nil {
		return err
	}
	c.printf("Recovered %s. %s", c.args[0], nextSteps)
	return nil
}
