// Package settings holds the variable that the job fails to share.
package settings

// Prefix is what the lines to count start with.
var Prefix string
