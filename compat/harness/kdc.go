package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Realm is that of every [KDC].
const Realm = "HOWDAH.TEST"

const kdcSettings = `[libdefaults]
	default_realm = %[1]s
	dns_lookup_kdc = false
	udp_preference_limit = 1
[realms]
	%[1]s = {
		kdc = %[2]s
		database_name = %[3]s/database
		key_stash_file = %[3]s/stash
		kdc_listen = %[4]s
		kdc_tcp_listen = %[4]s
	}
`

// A KDC is MIT's Kerberos server, with all its files in one folder.
type KDC struct {
	Config string // its krb5.conf

	dir     string
	process *exec.Cmd
}

// NewKDC makes a realm in dir, with a keytab for each principal. Its server
// will be at port 88 of a test host or, if host is empty, on loopback.
func NewKDC(ctx context.Context, dir, host string, principals ...string) (*KDC, error) {
	if err := errors.Join(need("krb5kdc", "Debian's krb5-kdc"), need("kadmin.local", "Debian's krb5-admin-server")); err != nil {
		return nil, err
	}
	address, listen := host+":88", "88"
	if host == "" {
		free, err := freeAddresses(1)
		if err != nil {
			return nil, err
		}
		address, listen = free[0], free[0]
	}
	k := &KDC{Config: filepath.Join(dir, "krb5.conf"), dir: dir}
	if err := os.WriteFile(k.Config, fmt.Appendf(nil, kdcSettings, Realm, address, dir, listen), 0o644); err != nil {
		return nil, err
	}
	if _, err := Output(k.command(ctx, "kdb5_util", "create", "-s", "-P", "a test's")); err != nil {
		return nil, err
	}
	admin, script := k.command(ctx, "kadmin.local"), ""
	for _, principal := range principals {
		script += fmt.Sprintf("addprinc -randkey %s\nktadd -k %s %[1]s\n", principal, k.Keytab(principal))
	}
	admin.Stdin = strings.NewReader(script)
	_, err := Output(admin)
	return k, err
}

func (k *KDC) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Env = append(os.Environ(), "KRB5_CONFIG="+k.Config, "KRB5_KDC_PROFILE="+k.Config)
	return command
}

// Keytab returns the file with a principal's key. Those of one service share it.
func (k *KDC) Keytab(principal string) string {
	service, _, _ := strings.Cut(principal, "/")
	return filepath.Join(k.dir, service+".keytab")
}

// A Place changes a command so that it runs somewhere, as [Host.Command] does.
type Place func(*exec.Cmd) *exec.Cmd

// Here is this machine.
func Here(command *exec.Cmd) *exec.Cmd { return command }

// Serve starts the server, which ends with ctx. Wait for it then.
func (k *KDC) Serve(ctx context.Context, place Place) error {
	k.process = place(k.command(ctx, "krb5kdc", "-n"))
	k.process.SysProcAttr = diesWithUs()
	return k.process.Start()
}

// Wait returns when the server has ended.
func (k *KDC) Wait() { _ = k.process.Wait() } // it was killed

// Kinit gets a user's ticket, as soon as the server answers, and returns the variable that names its cache.
func (k *KDC) Kinit(ctx context.Context, place Place, principal string) (variable string, err error) {
	cache := k.Keytab(principal) + ".cache"
	for range 100 {
		if _, err = Output(place(k.command(ctx, "kinit", "-c", cache, "-k", "-t", k.Keytab(principal), principal))); err == nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return "KRB5CCNAME=" + cache, err
}
