package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/howdah-dev/howdah/internal/cluster"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show the cluster's addresses and processes", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = interruptible(func(ctx context.Context, _ []string) error {
		home, err := home()
		if err != nil {
			return err
		}
		layout, err := cluster.Load(home)
		if err != nil {
			return err
		}
		status, err := layout.Status(ctx)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(status)
		}
		return printStatus(status)
	})
	return cmd
}

func printStatus(status cluster.Status) error {
	fmt.Printf("fs   %s\nweb  %s\n\n", status.FS, status.Web)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSTATE\tPID\tRACK\tFOLDER")
	for _, node := range status.Nodes {
		state, pid := "not ready", strconv.Itoa(node.PID)
		switch {
		case node.Leader:
			state = "leader"
		case node.Live:
			state = "live"
		case node.PID == 0:
			state, pid = "down", "-"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", node.Name, state, pid, cmp.Or(node.Rack, "-"), node.Dir)
	}
	return table.Flush()
}
