package gcs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/object"
)

// A resource is the JSON that describes an object.
type resource struct {
	Name        string            `json:"name"`
	Generation  string            `json:"generation,omitempty"`
	Size        int64             `json:"size,string,omitempty"`
	Updated     time.Time         `json:"updated,omitzero"`
	ContentType string            `json:"contentType,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	MD5         []byte            `json:"md5Hash,omitempty"`
	CRC32C      []byte            `json:"crc32c,omitempty"`
}

func (r resource) object() object.Object {
	return object.Object{Key: r.Name, Version: r.Generation, Size: r.Size, ModTime: r.Updated, Metadata: r.Metadata, MD5: r.MD5}
}

func (b *bucket) objects() string { return "/storage/v1/b/" + b.name + "/o" }

func (b *bucket) object(key string) string { return b.objects() + "/" + object.Escape(key) }

// guard returns the condition that a target is absent, unless it may be replaced.
func guard(to object.Target) url.Values {
	if to.Overwrite {
		return url.Values{}
	}
	return url.Values{"ifGenerationMatch": {"0"}}
}

func (b *bucket) Head(ctx context.Context, key string) (object.Object, error) {
	var found resource
	_, err := b.Do(ctx, object.Request{Method: http.MethodGet, Path: b.object(key), Parse: into(&found)})
	found.Name = key
	return found.object(), err
}

func (b *bucket) Get(ctx context.Context, o object.Object, offset, length int64) (io.ReadCloser, error) {
	r := object.Request{
		Path: "/download" + b.object(o.Key), Query: url.Values{"alt": {"media"}, "ifGenerationMatch": {o.Version}},
		Header: http.Header{"Accept-Encoding": {"gzip"}}, // or an object that is stored compressed would come unpacked, and whole
	}
	return b.Range(ctx, r, o, offset, length, func(header http.Header) bool { return header.Get("X-Goog-Generation") == o.Version })
}

func (b *bucket) List(ctx context.Context, q object.Query) (object.Page, error) {
	query := url.Values{
		"prefix": {q.Prefix}, "maxResults": {strconv.Itoa(q.Limit)}, "prettyPrint": {"false"},
		"fields": {"nextPageToken,prefixes,items(name,generation,size,updated)"},
	}
	if q.Shallow {
		query["delimiter"], query["includeFoldersAsPrefixes"] = []string{"/"}, []string{"true"}
	}
	if q.Token != "" {
		query.Set("pageToken", q.Token)
	}
	var listing struct {
		NextPageToken string
		Prefixes      []string
		Items         []resource
	}
	_, err := b.Do(ctx, object.Request{Method: http.MethodGet, Path: b.objects(), Query: query, Parse: into(&listing)})
	page := object.Page{Prefixes: listing.Prefixes, Next: listing.NextPageToken}
	for _, item := range listing.Items {
		page.Objects = append(page.Objects, item.object())
	}
	return page, b.needsBucket(err)
}

func (b *bucket) Mark(ctx context.Context, key string) error {
	// An object may be replaced only once a second, and many may want one directory at once.
	if err := b.Put(ctx, object.Target{Key: key + "/"}, nil); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (b *bucket) Delete(ctx context.Context, o object.Object) error {
	query := url.Values{}
	if o.Version != "" {
		query.Set("ifGenerationMatch", o.Version)
	}
	_, err := b.Do(ctx, object.Request{Method: http.MethodDelete, Path: b.object(o.Key), Query: query, Precondition: storage.ErrChanged})
	return err
}

func (b *bucket) Copy(ctx context.Context, from object.Object, to object.Target) error {
	query := guard(to)
	query.Set("sourceGeneration", from.Version)
	for {
		var progress struct {
			Done         bool
			RewriteToken string
		}
		_, err := b.Do(ctx, object.Request{
			Method: http.MethodPost, Path: b.object(from.Key) + "/rewriteTo/b/" + b.name + "/o/" + object.Escape(to.Key),
			Query: query, Precondition: fs.ErrExist, Parse: into(&progress),
		})
		if err != nil || progress.Done {
			return err
		}
		if progress.RewriteToken == "" {
			return errors.New("the store left a copy unfinished, and did not say how it goes on")
		}
		query.Set("rewriteToken", progress.RewriteToken)
	}
}
