// Package remote joins a driver to executors that are processes of their own.
//
// Such an executor is the job's binary, started with the driver's arguments. Its
// environment says that it is an executor and where the driver listens; the job's
// secret reaches it in its token file. It exits when the driver does, however
// that happens, and then removes the output that the driver left unfinished.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/howdah-dev/howdah/internal/engine/commit"
	"github.com/howdah-dev/howdah/internal/engine/executor"
	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/token"
)

const (
	variable    = "HOWDAH_EXECUTOR" // the executor's number and the driver's address
	secretAlias = "howdah.job"
	loopback    = "127.0.0.1"
)

// A Rendezvous is where a driver waits for its executors.
type Rendezvous struct {
	secret   wire.Secret
	host     string
	listener net.Listener
	lender   net.Listener // nil unless it lends
}

// Listen draws the job's secret, and passes connected each connection that knows
// it. The host is an address of this machine that the executors can reach.
func Listen(host string, connected func(*wire.Conn)) (r *Rendezvous, err error) {
	r = &Rendezvous{secret: wire.NewSecret(), host: host}
	r.listener, err = r.secret.Listen(host, connected)
	return r, err
}

// Environment returns the variables that make a process an executor.
func (r *Rendezvous) Environment(executor int) map[string]string {
	variables := map[string]string{variable: fmt.Sprint(executor, " ", r.listener.Addr())}
	if r.lender != nil {
		variables[lenderVariable] = r.lender.Addr().String()
	}
	return variables
}

// Credentials returns what an executor's token file must hold.
func (r *Rendezvous) Credentials() *token.Credentials {
	credentials := new(token.Credentials)
	credentials.AddSecret(secretAlias, r.secret)
	return credentials
}

// Close stops listening.
func (r *Rendezvous) Close() {
	r.listener.Close()
	if r.lender != nil {
		r.lender.Close()
	}
}

// IsExecutor reports whether this process was started as an executor.
func IsExecutor() bool { return os.Getenv(variable) != "" }

// Serve makes this process the executor that its environment describes.
func Serve() error {
	var id int
	var address string
	if _, err := fmt.Sscan(os.Getenv(variable), &id, &address); err != nil {
		return fmt.Errorf("%s is set only for a job's executors; unset it", variable)
	}
	os.Unsetenv(variable) // a job that a task starts is not an executor of this one
	credentials, err := token.FromEnvironment()
	if err != nil {
		return err
	}
	secret := wire.Secret(credentials.Secrets[secretAlias])
	if len(secret) == 0 {
		return fmt.Errorf("the job's secret is not in the file that %s names", token.FileVariable)
	}
	driver, err := secret.Dial(context.Background(), address)
	if err != nil {
		return fmt.Errorf("reach the driver; if it has another address that workers can reach, set howdah.job.driver.host: %w", err)
	}
	host := cmp.Or(os.Getenv("NM_HOST"), loopback)
	spillDir, _, _ := strings.Cut(os.Getenv("LOCAL_DIRS"), ",")
	config := executor.Config{ID: id, Host: host, ListenHost: loopback, SpillDir: spillDir, Secret: secret, Welcomed: fitContainer}
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsLoopback() || !isLoopback(address) {
		config.ListenHost = host
	}
	config.Borrow = borrowFrom(secret, os.Getenv(lenderVariable))
	os.Unsetenv(lenderVariable)
	config.Abandoned = func(files *storage.Store, staging string) {
		if gone(secret, address) {
			commit.Discard(files, staging)
		}
	}
	return executor.Serve(driver, config)
}

func isLoopback(address string) bool {
	parsed, _ := netip.ParseAddrPort(address)
	return parsed.Addr().IsLoopback()
}

// fitContainer keeps the runtime within what the container was granted.
func fitContainer(w wire.Welcome) {
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), w.Slots))
	// The program's own pages count too, and the heap overshoots its limit while it is being collected.
	const programBytes, leastBytes = 40 << 20, 64 << 20
	debug.SetMemoryLimit(max(int64(w.Slots)*w.SlotMemoryBytes/100*85-programBytes, leastBytes))
}

// gone tells a dead driver from one that has only given up on this executor, and
// whose output must be left alone.
func gone(secret wire.Secret, address string) bool {
	conn, err := secret.Dial(context.Background(), address)
	if err == nil {
		conn.Close()
	}
	return showsDeath(err)
}

// showsDeath reports whether the driver's machine has answered that it is not there.
// No route to it, or no answer, may as well be a fault of the network.
func showsDeath(err error) bool {
	answers := []error{syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.EPIPE, io.EOF, io.ErrUnexpectedEOF, wire.ErrStranger}
	return slices.ContainsFunc(answers, func(answer error) bool { return errors.Is(err, answer) })
}
