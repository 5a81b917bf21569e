// Howdah is Hadoop in one binary: its servers, its commands and its examples.
package main

import (
	"os"

	"github.com/howdah-dev/howdah/internal/cli"
	_ "github.com/howdah-dev/howdah/stores"
)

func main() { os.Exit(cli.Main(os.Args)) }
