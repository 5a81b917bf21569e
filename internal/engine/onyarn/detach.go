package onyarn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

const (
	driverVariable = "HOWDAH_DRIVER"
	// Settings may hold secrets, so they travel in the token file.
	settingsAlias = "howdah.settings"
)

// Detach submits the running program, with its arguments, as an application whose
// driver runs in a container. If that is lost, YARN starts it again.
func Detach(ctx context.Context, c *conf.Conf, files *storage.Store) (yarn.ApplicationID, error) {
	if framework := conf.JobFramework.Get(c); framework != "yarn" {
		return yarn.ApplicationID{}, fmt.Errorf(`--detach needs a cluster, but %s is %q; start one with "howdah up", and leave out --local`, conf.JobFramework.Name, framework)
	}
	binary, err := publishBinary(ctx, files, c)
	if err != nil {
		return yarn.ApplicationID{}, err
	}
	credentials := new(token.Credentials)
	credentials.AddSecret(settingsAlias, conf.MarshalSite(c.All()))
	if err := addGrants(ctx, credentials, files, binary, pathsIn(os.Args[1:])...); err != nil {
		return yarn.ApplicationID{}, err
	}
	cluster := client.New(client.Config{Conf: c})
	defer cluster.Close()
	size := yarn.Resource{MemoryMB: max(conf.JobDriverMemory.Get(c)>>20, 1), Cores: 1}
	return cluster.Submit(ctx, submission(c), size, launchOf(binary, map[string]string{driverVariable: "1"}, credentials))
}

// launchOf runs this program again, with its arguments, in a container.
func launchOf(binary client.File, environment map[string]string, credentials *token.Credentials) client.Launch {
	environment["HADOOP_USER_NAME"] = auth.ClientUser()
	if zone, ok := os.LookupEnv("TZ"); ok {
		environment["TZ"] = zone // so that time.Local is the same
	}
	return client.Launch{
		Args:        append([]string{"./" + binaryName}, shownArgs()...),
		Env:         environment,
		Files:       map[string]client.File{binaryName: binary},
		Credentials: credentials,
	}
}

// IsDetached reports whether this process is the driver that [Detach] submitted.
func IsDetached() bool { return os.Getenv(driverVariable) != "" }

// A Detached is the application of a driver in a container.
type Detached struct {
	Conf   *conf.Conf     // the submitter's
	Grants storage.Grants // likewise
	master *client.Master
}

// Attach registers such a driver as its application's master.
func Attach(ctx context.Context) (*Detached, error) {
	os.Unsetenv(driverVariable) // a job that the driver starts is not this one
	credentials, err := token.FromEnvironment()
	if err != nil {
		return nil, err
	}
	masterToken := credentials.Find(yarn.MasterTokenKind)
	if masterToken == nil {
		return nil, fmt.Errorf("%s is set only for a driver in a container; unset it", driverVariable)
	}
	settings, err := conf.ParseSite(credentials.Secrets[settingsAlias])
	if err != nil {
		return nil, err
	}
	d := &Detached{}
	if d.Grants, err = storage.UnpackGrants(credentials.Secrets[storage.GrantsAlias]); err != nil {
		return nil, err
	}
	if d.Conf, err = conf.New(settings); err == nil {
		d.master, err = client.Register(ctx, d.Conf, *masterToken)
	}
	return d, err
}

// ID returns the application's id, which all attempts at its driver share.
func (d *Detached) ID() yarn.ApplicationID { return d.master.ID() }

// Launcher returns a launcher that runs executors in this application.
func (d *Detached) Launcher(files *storage.Store, stderr io.Writer) *Launcher {
	l := New(d.Conf, files, stderr)
	l.detached = d.master
	return l
}

// Finish records the driver's outcome. One that was interrupted has none: its
// container is being taken away, and YARN decides whether to start another.
func (d *Detached) Finish(outcome error) error {
	defer d.master.Close()
	if errors.Is(outcome, context.Canceled) {
		return nil
	}
	return finish(d.master, outcome)
}
