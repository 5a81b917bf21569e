package remote

import (
	"net"
	"os"
	"syscall"
	"testing"
)

func TestOnlyAnAnswerShowsThatTheDriverIsDead(t *testing.T) {
	for cause, want := range map[error]bool{
		syscall.ECONNREFUSED: true, syscall.ECONNRESET: true,
		syscall.EHOSTUNREACH: false, syscall.ENETUNREACH: false, syscall.EMFILE: false, os.ErrDeadlineExceeded: false,
	} {
		if got := showsDeath(&net.OpError{Op: "dial", Err: os.NewSyscallError("connect", cause)}); got != want {
			t.Errorf("%v: got %v, want %v", cause, got, want)
		}
	}
}
