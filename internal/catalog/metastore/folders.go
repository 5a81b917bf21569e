package metastore

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/catalog"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
)

const (
	toRead  fs.FileMode = 4
	toWrite fs.FileMode = 2
)

// filesAs returns a client of this cluster's HDFS, which must be closed.
func (s *Server) filesAs(user string) (*hdfs.Client, error) {
	return hdfs.New(hdfs.Config{User: user, Settings: s.config.Masters().All()})
}

// root is this cluster's HDFS, as its clients name it.
func (s *Server) root() storage.Path {
	root, _ := storage.ParsePath(conf.DefaultFS.Get(s.config.Conf))
	if root.Scheme != "hdfs" { // the cluster's default is an object store
		root, _ = storage.ParsePath(conf.DefaultFS.Get(s.config.Masters()))
	}
	return root.Root()
}

// place gives a location its full form, and reports whether it is on this cluster's HDFS.
// The master touches no other file system, where it would act with its own rights.
func (s *Server) place(location string) (p storage.Path, own bool, err error) {
	if p, err = storage.ParsePath(location); err != nil || !path.IsAbs(p.Name) {
		return p, false, catalog.Errorf(catalog.Invalid, "the location %q is not an absolute path", location)
	}
	root := s.root()
	nameNodes, _ := s.config.Masters().NameNodes("")
	if (p.Scheme == "" || p.Scheme == root.Scheme) && (p.Authority == "" || p.Authority == root.Authority || slices.Contains(nameNodes, p.Authority)) {
		return root.WithName(p.Name), true, nil
	}
	return p, false, nil
}

// warehouse is the default database's folder. All may make tables in it, and only remove their own.
func (c *call) warehouse() (string, error) {
	p, own, err := c.place(conf.Warehouse.Get(c.config.Conf))
	if err != nil || !own {
		return p.String(), err
	}
	if _, err := c.files.Stat(c.ctx, p.Name); errors.Is(err, fs.ErrNotExist) {
		files, err := c.filesAs(auth.Self())
		if err != nil {
			return "", err
		}
		defer files.Close()
		if err := storage.MakeShared(c.ctx, files, p.Name, fs.ModeSticky|fs.ModePerm); err != nil { // as in safe mode, when reading must go on
			c.config.Log.Warn("cannot make the warehouse's folder", "error", err)
		}
	}
	return p.String(), nil
}

func (c *call) administers() bool { return c.caller.User == auth.Self() }

// may checks that the caller can read or change something. Its owner can. For others the
// rights on its folder decide, and if that is on another file system they can only read.
func (c *call) may(wanted fs.FileMode, what, owner, location string) error {
	if c.caller.User == owner || c.administers() {
		return nil
	}
	p, own, _ := c.place(location)
	err := errors.New("it belongs to " + owner)
	switch {
	case own:
		if err = c.files.Access(c.ctx, p.Name, wanted); errors.Is(err, fs.ErrNotExist) && wanted == toRead {
			err = nil
		}
	case wanted == toRead:
		err = nil
	}
	if err == nil || c.ctx.Err() != nil {
		return err
	}
	return catalog.Errorf(catalog.Failed, "%s may not %s %s: %v", c.caller.User, map[fs.FileMode]string{toRead: "read", toWrite: "change"}[wanted], what, err)
}

// makeFolder returns a location's full form. On this cluster it makes the folder as the
// caller, or checks that the caller may read the one that is there.
func (c *call) makeFolder(location string) (string, error) {
	p, own, err := c.place(location)
	if own {
		if err = c.files.Access(c.ctx, p.Name, toRead); errors.Is(err, fs.ErrNotExist) {
			err = c.files.MkdirAll(c.ctx, p.Name, fs.ModePerm)
		}
	}
	return p.String(), err
}

// claimFolder checks that a managed table may have a folder, which whoever drops the table will delete.
func (c *call) claimFolder(t *catalog.Table, d *catalog.Database) error {
	p, own, _ := c.place(t.Storage.Location)
	if !own {
		return catalog.Errorf(catalog.Invalid, "%s cannot be a managed table at %s, since the masters can delete only from their own HDFS; make it EXTERNAL", t, p)
	}
	for _, shared := range []string{d.Location, conf.Warehouse.Get(c.config.Conf)} {
		if inner, _, _ := c.place(shared); p.Contains(inner) {
			return catalog.Errorf(catalog.Invalid, "%s cannot be a managed table at %s, which holds other tables; give it a folder of its own", t, p)
		}
	}
	if err := c.checkOwnFolder(p); err != nil {
		return catalog.Errorf(catalog.Invalid, "%s cannot be a managed table: %v; make it EXTERNAL", t, err)
	}
	return nil
}

func (c *call) checkOwnFolder(p storage.Path) error {
	info, err := c.files.Stat(c.ctx, p.Name)
	switch {
	case err != nil:
	case !info.IsDir():
		err = fmt.Errorf("%s is a file", p)
	case info.Owner != c.caller.User && !c.administers():
		err = fmt.Errorf("%s belongs to %s", p, info.Owner)
	}
	return err
}

// planRemoval has a folder deleted after the change, which it refuses if the caller plainly could not do that.
func (c *call) planRemoval(folder storage.Path) error {
	info, err := c.files.Stat(c.ctx, folder.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = c.files.Access(c.ctx, folder.Dir().Name, toWrite)
	}
	if err == nil && info.Owner != c.caller.User {
		var parent *hdfs.FileInfo
		if parent, err = c.files.Stat(c.ctx, folder.Dir().Name); err == nil && parent.Mode()&fs.ModeSticky != 0 && parent.Owner != c.caller.User {
			if err = c.files.Access(c.ctx, "/", toWrite); err != nil { // which only a superuser passes
				err = catalog.Errorf(catalog.Failed, "%s may not delete %s, which belongs to %s", c.caller.User, folder, info.Owner)
			}
		}
	}
	c.chores.Remove = append(c.chores.Remove, folder.Name)
	return err
}

// planMove has a folder of t's renamed with the change.
func (c *call) planMove(t *tableRow, from, to storage.Path) error {
	if other, found := c.otherTenant(t, from); found {
		return catalog.Errorf(catalog.Invalid, "its folder cannot move, since it also holds %s", other)
	}
	if _, err := c.files.Stat(c.ctx, to.Name); err == nil {
		return catalog.Errorf(catalog.Invalid, "its folder cannot move to %s, which exists", to)
	}
	c.chores.From, c.chores.To = from.Name, to.Name
	return nil
}
