package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/howdah-dev/howdah/examples"
	"github.com/howdah-dev/howdah/job"
)

func exampleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "example",
		Short: "Run one of the example jobs",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			return fmt.Errorf(`there is no example %q; "howdah example" lists them`, args[0])
		},
	}
	for _, program := range examples.All {
		cmd.AddCommand(&cobra.Command{
			Use:                   program.Name + " [--local | --detach] [-D key=value] " + program.Args,
			Short:                 program.Summary,
			DisableFlagParsing:    true,
			DisableFlagsInUseLine: true,
			RunE: func(cmd *cobra.Command, args []string) error {
				if len(args) == 1 && (args[0] == "--help" || args[0] == "-h") {
					return cmd.Help()
				}
				if program.Flags != nil {
					program.Flags()
				}
				return exitCode(job.Run(args, program.Run))
			},
		})
	}
	return cmd
}
