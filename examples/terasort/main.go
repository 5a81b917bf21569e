// Command terasort is the program in ../terasort.go as a binary of its own.
package main

import (
	"github.com/howdah-dev/howdah/examples"
	"github.com/howdah-dev/howdah/job"
)

func main() { job.Main(examples.TeraSort) }
