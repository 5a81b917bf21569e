//go:build unix

package yarn_test

import (
	"errors"
	"io"
	"testing"

	"github.com/howdah-dev/howdah/internal/cluster/clustertest"
	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/client"
)

func TestHDFSFilesAreReadAsTheSubmitter(t *testing.T) {
	ctx, settings := t.Context(), clustertest.Start(t, clustertest.Options{Workers: 1, Racks: 1}).Conf
	store := storage.New(storage.Config{Conf: settings})
	defer store.Close()
	out := must(store.Create(ctx, "/private", storage.CreateOptions{Perm: 0o600}))
	_, err := io.WriteString(out, "#!/bin/sh\nexit 9\n")
	check(t, errors.Join(err, out.Close()))
	info := must(store.Stat(ctx, "/private"))
	launch := client.Launch{Args: []string{"./run"}, Files: map[string]client.File{"run": {
		Scheme: info.Path.Scheme, Authority: info.Path.Authority, Path: info.Path.Name, Size: info.Size, ModTime: info.ModTime,
	}}}
	runAs := func(user string, exitStatus int, text string) {
		t.Helper()
		c := client.New(client.Config{Conf: settings, User: user})
		defer c.Close()
		d := drive(t, c)
		d.expect(d.start(launch), exitStatus, text)
	}
	runAs(info.Owner, 9, "")
	runAs("mallory", yarn.ExitNeverStarted, "denied") // though the worker now has a copy
	check(t, store.Remove(ctx, "/private"))
	runAs(info.Owner, 9, "")
}

func (c *cluster) clientOf(settings *conf.Conf, claim string) *client.Client {
	other := client.New(client.Config{Conf: settings, User: claim})
	c.t.Cleanup(other.Close)
	return other
}
