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
	Flags               func() // if set, declares its own; it must be called before the job runs
}

// All lists the examples.
var All = []Program{
	{"orders", "ROWS OUT", "Write a CSV file of made-up orders", Orders, nil},
	{"item-revenue", "IN OUT", "Add up orders and revenue by item, highest first", ItemRevenue, nil},
	{"wordcount", "IN OUT", "Count each word in text files", WordCount, nil},
	{"five-passes", "[--cache] IN", "Count the orders of at least five amounts, one action each", FivePasses, FivePassesFlags},
	{"sum", "IN OUT", "Add up the values of each key in CSV files", Sum, nil},
	{"average", "IN OUT", "Average the values of each key in CSV files, with a combiner", Average, nil},
	{"sort", "IN OUT", "Sort lines by their first field", Sort, nil},
	{"group", "IN OUT", "Count the lines that have each first field, with no combiner", Group, nil},
	{"join", "ORDERS CUSTOMERS OUT", "Give each order its customer's name", Join, nil},
	{"logistic-regression", "IN", "Fit a classifier in ten passes over cached points", LogisticRegression, nil},
	{"teragen", "ROWS OUT", "Write the rows of the sort benchmark", TeraGen, nil},
	{"terasort", "IN OUT", "Sort teragen's rows", TeraSort, nil},
	{"teravalidate", "IN REPORT", "Check terasort's output", TeraValidate, nil},
}
