package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/howdah-dev/howdah/internal/engine/wire"
	"github.com/howdah-dev/howdah/internal/storage"
)

const (
	lenderVariable = "HOWDAH_LENDER" // where the driver lends its way into object stores
	lendTimeout    = time.Minute
)

type loan struct {
	Grant storage.Grant
	Error string
}

// Lend lets executors use object stores as the driver does. They ask when they first
// need a store and again when its credentials expire, so none is written down, and
// none leaves the driver for a store that the job does not use.
func (r *Rendezvous) Lend(files *storage.Store) (err error) {
	r.lender, err = r.secret.Listen(r.host, func(conn *wire.Conn) {
		defer conn.Close()
		ctx, cancel := context.WithTimeout(context.Background(), lendTimeout)
		defer cancel()
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		root, err := conn.ReceiveBytes()
		if err != nil {
			return
		}
		var answer loan
		if answer.Grant, err = files.Lend(ctx, string(root)); err != nil {
			answer = loan{Error: err.Error()}
		}
		if message, err := json.Marshal(answer); err == nil {
			_ = conn.SendBytes(message) // the executor will say that it got none
		}
	})
	return err
}

// borrowFrom returns a [storage.Config.Borrow] that asks a driver, or nil if it lends nothing.
func borrowFrom(secret wire.Secret, address string) func(context.Context, storage.Path) (storage.Grant, error) {
	if address == "" {
		return nil
	}
	return func(ctx context.Context, root storage.Path) (storage.Grant, error) {
		answer, err := ask(ctx, secret, address, root)
		if err != nil {
			return storage.Grant{}, fmt.Errorf("borrow the driver's credentials: %w", err)
		}
		return answer.Grant, nil
	}
}

func ask(ctx context.Context, secret wire.Secret, address string, root storage.Path) (answer loan, _ error) {
	ctx, cancel := context.WithTimeout(ctx, lendTimeout)
	defer cancel()
	conn, err := secret.Dial(ctx, address)
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := conn.SendBytes([]byte(root.String())); err != nil {
		return answer, err
	}
	message, err := conn.ReceiveBytes()
	if err == nil {
		err = json.Unmarshal(message, &answer)
	}
	if answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return answer, err
}
