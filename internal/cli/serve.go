package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/howdah-dev/howdah/internal/cluster"
	"github.com/howdah-dev/howdah/internal/trust"
)

func masterCommand() *cobra.Command {
	cmd := serveCommand(&cluster.Process{Role: cluster.Master}, "Run a master: the NameNode and the ResourceManager")
	cmd.Example = "  howdah master --dir /srv/howdah --host 10.0.0.1                        # the first\n" +
		"  howdah master --dir /srv/howdah --join 10.0.0.1 --secret-file secret   # each further one"
	return cmd
}

func workerCommand() *cobra.Command {
	process := &cluster.Process{Role: cluster.Worker}
	cmd := serveCommand(process, "Run a worker: a DataNode and a NodeManager")
	cmd.Example = "  howdah worker --dir /srv/howdah --join 10.0.0.1 --secret-file secret --rack /rack-1"
	cmd.Flags().StringVar(&process.Rack, "rack", "", "the rack that it stands in; by default the topology script's answer, or "+cluster.DefaultRack)
	cmd.PreRun = func(*cobra.Command, []string) {
		if process.Rack != "" {
			process.Rack = cluster.RackPath(process.Rack)
		}
	}
	return cmd
}

func serveCommand(process *cluster.Process, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   fmt.Sprintf("%s --dir FOLDER", process.Role),
		Short: short,
		Long: short + ".\nIt reads the site files in $HADOOP_CONF_DIR, logs to stderr and stops at SIGTERM.\n" +
			"With --host or --join it is on a network. Once it has joined, --dir is all that it needs.",
		Args:        cobra.NoArgs,
		Annotations: noCredential,
		RunE: interruptible(func(ctx context.Context, _ []string) error {
			if process.Dir == "" {
				return fmt.Errorf("a %s needs --dir, the folder for its data", process.Role)
			}
			return process.Serve(ctx)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&process.Dir, "dir", "", "the folder for its data; made if it is missing")
	flags.StringVar(&process.Host, "host", "", "the name or address at which other hosts reach this one; with --join, by default the one that reaches the master")
	flags.StringSliceVar(&process.Join, "join", nil, "masters of the cluster to join, as `HOST[:PORT]`,...")
	process.Secret = addSecretFlag(cmd)
	process.Settings = addSettingsFlag(cmd, "a setting, over those in the site files")
	return cmd
}

func addSecretFlag(cmd *cobra.Command) func() (trust.Secret, error) {
	path := cmd.Flags().String("secret-file", "", `the file that holds the join secret, or "-" for stdin; by default $HOWDAH_JOIN_SECRET`)
	return func() (trust.Secret, error) { return cluster.ReadSecret(*path) }
}
