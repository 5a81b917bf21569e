package trust

import (
	"context"
	"crypto/x509"
	"fmt"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
)

// These are the operator's calls. Each waits for a leader until its context ends.

func (id *Identity) govern(ctx context.Context, q request) (reply, error) {
	return id.asMember().awaitLeader(ctx, id.Credential().View.controlAddresses(), q, func(error) {})
}

// Invite returns a new join secret, in full.
func (id *Identity) Invite(ctx context.Context, role auth.Role, lifetime time.Duration) (string, error) {
	answer, err := id.govern(ctx, request{Op: opInvite, Member: Member{Role: role}, Lifetime: lifetime})
	return answer.Secret, err
}

// Revoke ends every join secret. The nodes that came by them stay.
func (id *Identity) Revoke(ctx context.Context) error {
	_, err := id.govern(ctx, request{Op: opRevoke})
	return err
}

// Rotate starts a new generation of the authority, and so renews every node's key and certificate.
func (id *Identity) Rotate(ctx context.Context) error {
	_, err := id.govern(ctx, request{Op: opRotate})
	return err
}

// Remove shuts a node out.
func (id *Identity) Remove(ctx context.Context, name string) error {
	_, err := id.govern(ctx, request{Op: opRemove, Member: Member{Name: name}})
	return err
}

// Set changes the cluster's settings. An empty value forgets one.
func (id *Identity) Set(ctx context.Context, settings map[string]string) error {
	_, err := id.govern(ctx, request{Op: opSet, Settings: settings})
	return err
}

// Members returns the cluster's nodes, the masters first, and the leader's view.
func (id *Identity) Members(ctx context.Context) ([]Member, View, error) {
	answer, err := id.govern(ctx, request{Op: opMembers})
	if err != nil {
		return nil, View{}, err
	}
	return answer.Members, *answer.View, nil
}

// Ask asks one node how it is.
func (id *Identity) Ask(ctx context.Context, m Member) (Health, error) {
	c := id.asMember()
	c.check = func(chain []*x509.Certificate) error {
		server, err := id.Identify(chain)
		if err == nil && server.Node != m.Name {
			err = fmt.Errorf("%s answers there now", server.Node)
		}
		return err
	}
	answer, err := c.call(ctx, m.Control, request{Op: opHealth})
	return answer.Health, err
}
