// Package gcs speaks Cloud Storage's JSON protocol, for gs://. Google's own library finds the credentials.
package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/object"
)

const (
	scope         = "https://www.googleapis.com/auth/devstorage.read_write"
	chunkUnit     = 256 << 10
	signInTimeout = 30 * time.Second
)

type bucket struct {
	*object.Client
	name string
	conf *conf.Conf
}

// Mount is a [storage.Mounter].
func Mount(store *storage.Store, root storage.Path) (storage.FileSystem, error) {
	c := store.Conf()
	if !object.IsName(root.Authority) {
		return nil, errors.New("write it like gs://bucket/path")
	}
	if size := conf.GCSPartSize.Get(c); size == 0 || size%chunkUnit != 0 {
		return nil, fmt.Errorf("%s must be a multiple of 256k", conf.GCSPartSize.Name)
	}
	if err := c.CheckNoOwnKey("fs.gs.encryption.key"); err != nil {
		return nil, err
	}
	b := &bucket{name: root.Authority, conf: c}
	b.Client = &object.Client{Vendor: b, Store: store, Root: root, Retries: conf.GCSRetries.Get(c), Timeout: conf.GCSTimeout.Get(c)}
	return object.New(object.Config{Bucket: b, Client: b.Client, PartBytes: conf.GCSPartSize.Get(c), InOrder: true}), nil
}

func (b *bucket) Discover(ctx context.Context) (storage.Grant, error) {
	endpoint, emulator := conf.GCSEndpoint.Get(b.conf), os.Getenv("STORAGE_EMULATOR_HOST")
	if endpoint == "" && emulator != "" {
		return storage.Grant{Endpoint: object.WithScheme(emulator, "http")}, nil
	}
	grant := storage.Grant{Endpoint: object.WithScheme(cmp.Or(endpoint, "storage.googleapis.com"), "https")}
	if conf.GCSAuth.Get(b.conf) == "UNAUTHENTICATED" {
		return grant, nil
	}
	source, err := b.tokens(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: signInTimeout}))
	var token *oauth2.Token
	if err == nil {
		token, err = source.Token()
	}
	if err != nil {
		return grant, fmt.Errorf(`no credentials for Cloud Storage; run "gcloud auth application-default login", or set GOOGLE_APPLICATION_CREDENTIALS or %s: %w`, conf.GCSKeyFile.Name, err)
	}
	grant.Token, grant.Expires = token.AccessToken, token.Expiry
	return grant, nil
}

func (b *bucket) tokens(ctx context.Context) (oauth2.TokenSource, error) {
	switch kind, file := conf.GCSAuth.Get(b.conf), conf.GCSKeyFile.Get(b.conf); {
	case kind == "SERVICE_ACCOUNT_JSON_KEYFILE", kind == "APPLICATION_DEFAULT" && file != "":
		key, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		account, err := google.JWTConfigFromJSON(key, scope)
		if err != nil {
			return nil, err
		}
		return account.TokenSource(ctx), nil
	case kind == "COMPUTE_ENGINE":
		return google.ComputeTokenSource(""), nil
	case kind == "APPLICATION_DEFAULT":
		return google.DefaultTokenSource(ctx, scope)
	default:
		return nil, fmt.Errorf("%s cannot be %q", conf.GCSAuth.Name, kind)
	}
}

// Address takes a path that is escaped already.
func (*bucket) Address(grant storage.Grant, r object.Request, _ http.Header) (string, error) {
	return strings.TrimSuffix(grant.Endpoint+r.Path+"?"+object.EscapeQuery(r.Query), "?"), nil
}

func (*bucket) Sign(grant storage.Grant, r *http.Request) error {
	if grant.Token != "" {
		r.Header.Set("Authorization", "Bearer "+grant.Token)
	}
	return nil
}

func (*bucket) Explain(refusal *object.Refusal, reply object.Reply) {
	var said struct{ Error struct{ Message string } }
	_ = json.Unmarshal(reply.Body, &said) // a download's is plain text
	refusal.Message = said.Error.Message
	refusal.Expired = strings.Contains(reply.Header.Get("Www-Authenticate"), "invalid_token")
}

// needsBucket is for the error of a call in which only the bucket can be missing.
func (b *bucket) needsBucket(err error) error {
	if refusal, ok := errors.AsType[*object.Refusal](err); ok && errors.Is(err, fs.ErrNotExist) {
		refusal.NoBucket(b.name)
	}
	return err
}

func into(result any) func(object.Reply) error {
	return func(reply object.Reply) error {
		if err := json.Unmarshal(reply.Body, result); err != nil {
			return errors.New("the store's reply is not Cloud Storage's: " + err.Error())
		}
		return nil
	}
}
