package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/howdah-dev/howdah/internal/cluster"
	"github.com/howdah-dev/howdah/internal/spark"
)

func envCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "env",
		Short:   "Print shell exports that point Hadoop's commands and clients at the cluster",
		Example: `  eval "$(howdah env)"; hdfs dfs -ls /`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			home, err := home()
			if err != nil {
				return err
			}
			if _, err := cluster.Load(home); err != nil && !isOnNetwork(home) {
				return err
			}
			bin := filepath.Join(home, "bin")
			if err := linkNames(bin, slices.Collect(maps.Keys(hadoopNames))...); err != nil {
				return err
			}
			hook := filepath.Join(home, "spark")
			if err := linkNames(hook, "howdah"); err != nil {
				return err
			}
			variables, err := spark.InstallHook(hook)
			if err != nil {
				return err
			}
			variables["HADOOP_CONF_DIR"] = cluster.ConfDir(home)
			if variables["HADOOP_MAPRED_HOME"], err = placeStreamingJar(home); err != nil {
				return err
			}
			if err := printExports(variables); err != nil {
				return err
			}
			_, err = fmt.Printf("export PATH=%s:\"$PATH\"\n", shellQuote(bin))
			return err
		},
	}
}

// linkNames fills bin with names for this program.
func linkNames(bin string, names ...string) error {
	binary, err := self()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	for _, name := range names {
		link := filepath.Join(bin, name)
		if target, _ := os.Readlink(link); target == binary {
			continue
		}
		next := fmt.Sprintf("%s.%d", link, os.Getpid()) // another shell may be doing the same
		if err := os.Symlink(binary, next); err != nil {
			return err
		}
		if err := os.Rename(next, link); err != nil {
			return errors.Join(err, os.Remove(next))
		}
	}
	return nil
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
