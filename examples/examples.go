// Package examples holds small programs written on package job, one in each file.
//
// The directory of the same name builds each as a binary of its own, and
// "howdah example" runs them from the howdah binary.
package examples

import "github.com/howdah-dev/howdah/job"

// A Program is one example.
type Program struct {
	Name, Args, Summary string
	Run                 job.Driver
}

// All lists the examples.
var All = []Program{
	{"orders", "ROWS OUT", "Write a CSV file of made-up orders", Orders},
	{"item-revenue", "IN OUT", "Add up orders and revenue by item, highest first", ItemRevenue},
	{"wordcount", "IN OUT", "Count each word in text files", WordCount},
}
