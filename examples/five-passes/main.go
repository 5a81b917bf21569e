// Command five-passes is the program in ../fivepasses.go as a binary of its own.
package main

import (
	"github.com/howdah-dev/howdah/examples"
	"github.com/howdah-dev/howdah/job"
)

func main() {
	examples.FivePassesFlags()
	job.Main(examples.FivePasses)
}
