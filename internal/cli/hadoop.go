package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/howdah-dev/howdah/internal/cli/admin"
	"github.com/howdah-dev/howdah/internal/cli/fsshell"
	"github.com/howdah-dev/howdah/internal/cli/yarnlogs"
	"github.com/howdah-dev/howdah/internal/conf"
)

// hadoopCommand is a command that parses its own arguments, in Hadoop's way.
func hadoopCommand(name, short string, run func(ctx context.Context, c *conf.Conf, args []string) int) *cobra.Command {
	return &cobra.Command{
		Use:                name,
		Short:              short,
		DisableFlagParsing: true,
		RunE: interruptible(func(ctx context.Context, args []string) error {
			c, err := conf.Load(nil)
			if err != nil {
				return err
			}
			if len(args) == 1 && (args[0] == "--help" || args[0] == "-h") {
				args = []string{"-help"}
			}
			if code := run(ctx, c, args); code != 0 {
				return exitCode(code)
			}
			return nil
		}),
	}
}

func fsCommand() *cobra.Command {
	return hadoopCommand("fs", `Work with files, as "hdfs dfs" does`, func(ctx context.Context, c *conf.Conf, args []string) int {
		return fsshell.Run(ctx, c, args, os.Stdin, os.Stdout, os.Stderr)
	})
}

func logsCommand() *cobra.Command {
	return hadoopCommand("logs", `Print or follow containers' logs, as "yarn logs" does`, func(ctx context.Context, c *conf.Conf, args []string) int {
		return yarnlogs.Run(ctx, c, args, os.Stdout, os.Stderr)
	})
}

func fsckCommand() *cobra.Command {
	return hadoopCommand("fsck", "Report on the health of files and their blocks", func(ctx context.Context, c *conf.Conf, args []string) int {
		return admin.Fsck(ctx, c, args, os.Stdout, os.Stderr)
	})
}

func adminCommand(tool admin.Tool, short string) *cobra.Command {
	return hadoopCommand(tool.Name(), short, func(ctx context.Context, c *conf.Conf, args []string) int {
		return tool.Run(ctx, c, args, os.Stdout, os.Stderr)
	})
}
