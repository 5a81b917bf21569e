//go:build !linux

package transfer

import "os"

// Only Linux has sockets whose names need no folder, so elsewhere nothing is lent.
type mailbox struct{ ticket []byte }

func openMailbox() *mailbox                  { return nil }
func (*mailbox) close()                      {}
func (*mailbox) take() (data, sums *os.File) { return nil, nil }
func post([]byte, ...int) bool               { return false }

// AffordableLoans returns none.
func AffordableLoans() int64 { return 0 }
