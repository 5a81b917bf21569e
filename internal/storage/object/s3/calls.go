package s3

import (
	"context"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/object"
)

const metadataPrefix = "x-amz-meta-"

func (b *bucket) Head(ctx context.Context, key string) (object.Object, error) {
	reply, err := b.Do(ctx, object.Request{Method: http.MethodHead, Path: key})
	if err != nil {
		return object.Object{}, err
	}
	o, err := object.FromHeader(key, reply.Header, metadataPrefix)
	// Some services keep real directories, and answer for them without the slash.
	o.Marker = o.Size == 0 && strings.HasSuffix(strings.Split(reply.Header.Get("Content-Type"), ";")[0], "-directory")
	// An ETag is an MD5 unless the object came in parts, or has a key of KMS's.
	if sum, err := hex.DecodeString(o.Version); err == nil && len(sum) == 16 && !strings.HasPrefix(reply.Header.Get("X-Amz-Server-Side-Encryption"), "aws:") {
		o.MD5 = sum
	}
	return o, err
}

func (b *bucket) Get(ctx context.Context, o object.Object, offset, length int64) (io.ReadCloser, error) {
	return b.Range(ctx, object.Request{Path: o.Key, Header: http.Header{"If-Match": {o.ETag()}}}, o, offset, length, o.HasETag)
}

type listing struct {
	XMLName                             xml.Name `xml:"ListBucketResult"`
	IsTruncated                         bool
	NextContinuationToken, EncodingType string
	Prefixes                            []string `xml:"CommonPrefixes>Prefix"`
	Contents                            []struct {
		Key, ETag    string
		Size         int64
		LastModified time.Time
	}
}

func (b *bucket) List(ctx context.Context, q object.Query) (page object.Page, err error) {
	// Keys are asked for encoded, since XML cannot hold all that they may.
	query := url.Values{"list-type": {"2"}, "encoding-type": {"url"}, "prefix": {q.Prefix}, "max-keys": {strconv.Itoa(q.Limit)}}
	if q.Shallow {
		query.Set("delimiter", "/")
	}
	if q.Token != "" {
		query.Set("continuation-token", q.Token)
	}
	_, err = b.Do(ctx, object.Request{Method: http.MethodGet, Query: query, Parse: func(reply object.Reply) error {
		var l listing
		if err := b.into(&l, nil)(reply); err != nil {
			return err
		}
		page, err = l.page()
		return err
	}})
	return page, err
}

func (l *listing) page() (page object.Page, err error) {
	decode := func(key string) string {
		if l.EncodingType != "url" {
			return key
		}
		key, bad := url.QueryUnescape(key)
		err = errors.Join(err, bad)
		return key
	}
	for _, entry := range l.Contents {
		page.Objects = append(page.Objects, object.Object{Key: decode(entry.Key), Version: object.Unquote(entry.ETag), Size: entry.Size, ModTime: entry.LastModified})
	}
	for _, prefix := range l.Prefixes {
		page.Prefixes = append(page.Prefixes, decode(prefix))
	}
	if l.IsTruncated {
		if page.Next = l.NextContinuationToken; page.Next == "" {
			err = errors.New("the store cut its listing short, and did not say where it goes on")
		}
	}
	return page, err
}

// newObject returns the header that describes an object to be made.
func (b *bucket) newObject(metadata map[string]string) http.Header {
	header := object.MetadataHeader(metadata, metadataPrefix)
	header.Set("Content-Type", "application/octet-stream")
	maps.Copy(header, b.encryption)
	return header
}

// guard adds the condition that a target is absent, unless it may be replaced.
func (b *bucket) guard(header http.Header, to object.Target) http.Header {
	if !to.Overwrite && conf.S3Conditional.Get(b.conf) {
		header.Set("If-None-Match", "*")
	}
	return header
}

func (b *bucket) Put(ctx context.Context, to object.Target, data []byte) error {
	_, err := b.Do(ctx, object.Request{Method: http.MethodPut, Path: to.Key, Header: b.guard(b.newObject(to.Metadata), to), Body: data, Precondition: fs.ErrExist})
	return err
}

func (b *bucket) Mark(ctx context.Context, key string) error {
	header := b.newObject(nil)
	header.Set("Content-Type", "application/x-directory")
	_, err := b.Do(ctx, object.Request{Method: http.MethodPut, Path: key + "/", Header: header})
	return err
}

func (b *bucket) Delete(ctx context.Context, o object.Object) error {
	header := http.Header{}
	if o.Version != "" && conf.S3Conditional.Get(b.conf) {
		header.Set("If-Match", o.ETag())
	}
	_, err := b.Do(ctx, object.Request{Method: http.MethodDelete, Path: o.Key, Header: header, Precondition: storage.ErrChanged})
	return err
}

func (b *bucket) copySource(from object.Object) http.Header {
	return http.Header{"X-Amz-Copy-Source": {"/" + b.name + "/" + object.EscapePath(from.Key)}, "X-Amz-Copy-Source-If-Match": {from.ETag()}}
}

func (b *bucket) Copy(ctx context.Context, from object.Object, to object.Target) error {
	if from.Size > copyPartBytes {
		return b.copyInParts(ctx, from, to)
	}
	header := b.guard(b.copySource(from), to)
	maps.Copy(header, b.encryption)
	_, err := b.Do(ctx, object.Request{Method: http.MethodPut, Path: to.Key, Header: header, Precondition: object.ErrEither, Parse: b.into(new(struct{}), object.ErrEither)})
	return err
}
