package nodemanager

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/token"
	"github.com/howdah-dev/howdah/internal/unpack"
)

// FetchFlag, as the only argument of the worker's own program, must lead it to [Fetch].
//
// An application chooses an object store's endpoint, so the worker never calls one.
// A process does that has only what the container will: its user, its variables and its tokens.
const FetchFlag = "--fetch-resource"

type fetchOrder struct {
	Path     string
	Size     int64
	Modified time.Time
	Tokens   []byte
}

// Fetch reads an order, and writes the object that it names.
func Fetch(in io.Reader, out io.Writer) error {
	var order fetchOrder
	if err := json.NewDecoder(in).Decode(&order); err != nil {
		return err
	}
	var packed []byte
	if len(order.Tokens) > 0 {
		credentials, err := token.ParseCredentials(order.Tokens)
		if err != nil {
			return err
		}
		packed = credentials.Secrets[storage.GrantsAlias]
	}
	grants, err := storage.UnpackGrants(packed)
	if err != nil {
		return err
	}
	settings, err := conf.Load(grants.Settings)
	if err != nil {
		return err
	}
	file, err := storage.New(storage.Config{Conf: settings, Borrow: grants.Borrow}).Open(context.Background(), order.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info := file.Info(); info.Size != order.Size || info.ModTime.Unix() != order.Modified.Unix() {
		return errors.New("it has changed since it was submitted; submit again")
	}
	_, err = io.Copy(out, file)
	return err
}

// fetch copies an object by way of [Fetch].
func (d *download) fetch(ctx context.Context, name string) error {
	program, err := os.Executable()
	if runtime.GOOS == "linux" {
		program = "/proc/self/exe" // which a guest can run even from a folder that is closed to it
	}
	order, marshalErr := json.Marshal(fetchOrder{d.Path.String(), d.ClaimedBytes, time.UnixMilli(d.ModifiedMS), d.tokens})
	if err = cmp.Or(err, marshalErr); err != nil {
		return err
	}
	var complaint strings.Builder
	command := d.reader.command(ctx, program, FetchFlag)
	command.Env, command.Stdin, command.Stderr = d.environment, bytes.NewReader(order), &complaint
	out, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	if err := unpack.WriteFile(ctx, d.into, name, io.LimitReader(out, d.ClaimedBytes)); err != nil {
		_ = output{command: command}.Close()
		return err
	}
	if err := command.Wait(); err != nil {
		return fmt.Errorf("%s (%w)", strings.TrimSpace(complaint.String()), err)
	}
	return nil
}
