// Package undeletepb holds the calls that list, restore and purge deleted files.
package undeletepb

// Protocol is the name under which the Undelete service is called.
const Protocol = "dev.howdah.Undelete"
