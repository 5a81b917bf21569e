package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/howdah-dev/howdah/internal/cluster"
)

func masterCommand() *cobra.Command {
	return serveCommand(&cluster.Process{Role: cluster.Master}, "Run a master: the NameNode and the ResourceManager")
}

func workerCommand() *cobra.Command {
	process := &cluster.Process{Role: cluster.Worker}
	cmd := serveCommand(process, "Run a worker: a DataNode and a NodeManager")
	cmd.Flags().StringVar(&process.Rack, "rack", "/default-rack", "the rack that this worker stands in")
	cmd.PreRun = func(*cobra.Command, []string) { process.Rack = "/" + strings.TrimPrefix(process.Rack, "/") }
	return cmd
}

func serveCommand(process *cluster.Process, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   fmt.Sprintf("%s --dir FOLDER", process.Role),
		Short: short,
		Long:  short + ".\nIt reads the site files in $HADOOP_CONF_DIR, logs to stderr and stops at SIGTERM.",
		Args:  cobra.NoArgs,
		RunE: interruptible(func(ctx context.Context, _ []string) error {
			if process.Dir == "" {
				return fmt.Errorf("a %s needs --dir, the folder for its data", process.Role)
			}
			return process.Serve(ctx)
		}),
	}
	cmd.Flags().StringVar(&process.Dir, "dir", "", "the folder for its data; made if it is missing")
	process.Settings = addSettingsFlag(cmd, "a setting, over those in the site files")
	return cmd
}
