// Package tokenpb holds the calls that manage users' tokens, and the rows and
// commands in which the masters keep them.
package tokenpb

// Protocol is the name under which the Tokens service is called.
const Protocol = "dev.howdah.Tokens"
