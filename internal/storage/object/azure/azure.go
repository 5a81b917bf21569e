// Package azure speaks Azure's Blob protocol, for abfs:// and abfss://. Accounts have it with
// or without a hierarchical namespace. Microsoft's own library signs in.
package azure

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/object"
)

const (
	protocolVersion = "2021-12-02"
	copySource      = "X-Ms-Copy-Source"
)

type container struct {
	*object.Client
	name, account, host string
	conf                *conf.Conf
}

// Mount is a [storage.Mounter].
func Mount(store *storage.Store, root storage.Path) (storage.FileSystem, error) {
	name, host, _ := strings.Cut(root.Authority, "@")
	account, domain, _ := strings.Cut(host, ".")
	if !object.IsName(strings.TrimPrefix(name, "$")) || !object.IsName(account) || !object.IsName(domain) {
		return nil, fmt.Errorf("write it like %s://container@account.dfs.core.windows.net/path", root.Scheme)
	}
	settings, err := store.Conf().ForAccount(host)
	if err == nil {
		err = settings.CheckNoOwnKey("fs.azure.encryption.encoded.client-provided-key", "fs.azure.encryption.context.provider.type")
	}
	if err != nil {
		return nil, err
	}
	if conf.AzurePartSize.Get(settings) == 0 {
		return nil, fmt.Errorf("%s cannot be 0", conf.AzurePartSize.Name)
	}
	c := &container{name: name, account: account, host: host, conf: settings}
	c.Client = &object.Client{Vendor: c, Store: store, Root: root, Retries: conf.AzureRetries.Get(settings), Timeout: conf.AzureTimeout.Get(settings)}
	return object.New(object.Config{Bucket: c, Client: c.Client, PartBytes: conf.AzurePartSize.Get(settings)}), nil
}

func (c *container) url(grant storage.Grant, key, query string) string {
	address := grant.Endpoint + "/" + c.name
	if key != "" {
		address += "/" + object.EscapePath(key)
	}
	if grant.KeyID == bySignature {
		query = strings.TrimPrefix(query+"&"+grant.Token, "&")
	}
	return strings.TrimSuffix(address+"?"+query, "?")
}

// Address also makes a URL of the key that a copy names as its source.
func (c *container) Address(grant storage.Grant, r object.Request, header http.Header) (string, error) {
	header.Set("X-Ms-Version", protocolVersion)
	header.Set("X-Ms-Date", time.Now().UTC().Format(http.TimeFormat))
	if len(r.Body) > 0 {
		header.Set("Content-MD5", object.ContentMD5(r.Body))
	}
	if source := header.Get(copySource); source != "" {
		header.Set(copySource, c.url(grant, source, ""))
	}
	return c.url(grant, r.Path, object.EscapeQuery(r.Query)), nil
}

func (c *container) Sign(grant storage.Grant, r *http.Request) error {
	switch grant.KeyID {
	case byToken:
		r.Header.Set("Authorization", "Bearer "+grant.Token)
	case byKey:
		key, err := base64.StdEncoding.DecodeString(grant.Secret)
		if err != nil {
			return errors.New("the account's key is not in Base64; copy it again")
		}
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(c.textToSign(r)))
		r.Header.Set("Authorization", "SharedKey "+c.account+":"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	return nil
}

func (c *container) textToSign(r *http.Request) string {
	length := ""
	if r.ContentLength > 0 {
		length = strconv.FormatInt(r.ContentLength, 10)
	}
	get := r.Header.Get
	lines := []string{
		r.Method, get("Content-Encoding"), get("Content-Language"), length, get("Content-MD5"), get("Content-Type"), get("Date"),
		get("If-Modified-Since"), get("If-Match"), get("If-None-Match"), get("If-Unmodified-Since"), get("Range"),
	}
	// Azure's order is not ASCII's: an underscore comes before a digit.
	rank := func(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "!") }
	for _, name := range slices.SortedFunc(maps.Keys(r.Header), func(a, b string) int { return strings.Compare(rank(a), rank(b)) }) {
		if strings.HasPrefix(name, "X-Ms-") {
			lines = append(lines, strings.ToLower(name)+":"+get(name))
		}
	}
	lines = append(lines, "/"+c.account+r.URL.EscapedPath())
	query := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		lines = append(lines, name+":"+query.Get(name))
	}
	return strings.Join(lines, "\n")
}

func (c *container) Explain(refusal *object.Refusal, reply object.Reply) {
	var said struct{ Code, Message string }
	said.Code = reply.Header.Get("X-Ms-Error-Code")
	_ = xml.Unmarshal(reply.Body, &said) // a HEAD's has no body
	refusal.Code, refusal.Message = said.Code, said.Message
	switch said.Code {
	case "ContainerNotFound":
		refusal.NoBucket(c.name)
	case "BlobAlreadyExists", "PathAlreadyExists":
		refusal.Kind = fs.ErrExist
	case "DirectoryIsNotEmpty", "DirectoryNotEmpty":
		refusal.Kind = storage.ErrNotEmpty
	case "SourceConditionNotMet":
		refusal.Kind = storage.ErrChanged
	case "InvalidBlockList":
		refusal.Message = "the parts are gone, as they are when another writer has finished the same file first"
	case "Md5Mismatch":
		refusal.Passing = true
	}
}
