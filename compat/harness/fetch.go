package harness

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
)

// FetchPeers installs what the compatibility tests need without -long. A test
// would fetch its own, but then waits for that, with nothing else running.
func FetchPeers(ctx context.Context) error {
	var lanes errgroup.Group
	lanes.Go(func() error { // in turn, since Maven's runs share one repository
		return errors.Join(failure(InstallJava(ctx, "compat/java")), failure(InstallJava(ctx, "compat/java/differential")),
			failure(InstallJavaSuites(ctx, "compat/java/contract")), failure(InstallTools(ctx)), failure(InstallTez(ctx)), failure(installKafka(ctx)))
	})
	for _, programs := range []string{"compat/python", "compat/python/spark3", "compat/mrjob"} {
		lanes.Go(func() error { return failure(InstallPython(ctx, programs)) })
	}
	lanes.Go(func() error {
		return errors.Join(failure(seaweed(ctx)), failure(installAzurite(ctx)), failure(installFakeGCS(ctx)))
	})
	return lanes.Wait()
}

func failure[T any](_ T, err error) error { return err }
