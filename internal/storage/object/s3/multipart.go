package s3

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/object"
)

const (
	// S3 copies in proportion to size, so a larger object is copied in parts, several at once.
	copyPartBytes = 64 << 20
	parallelParts = 8
)

type upload struct {
	*bucket
	to object.Target
	id string

	mu    sync.Mutex
	parts []sentPart
}

type sentPart struct {
	PartNumber int
	ETag       string
}

func (b *bucket) Upload(ctx context.Context, to object.Target) (object.Upload, error) {
	return b.begin(ctx, to, b.newObject(to.Metadata))
}

func (b *bucket) begin(ctx context.Context, to object.Target, header http.Header) (*upload, error) {
	var begun struct {
		ID string `xml:"UploadId"`
	}
	_, err := b.Do(ctx, object.Request{Method: http.MethodPost, Path: to.Key, Query: url.Values{"uploads": {""}}, Header: header, Parse: b.into(&begun, nil)})
	if err == nil && begun.ID == "" {
		err = errors.New("the store gave the upload no id")
	}
	return &upload{bucket: b, to: to, id: begun.ID}, err
}

func (u *upload) request(method string) object.Request {
	return object.Request{Method: method, Path: u.to.Key, Query: url.Values{"uploadId": {u.id}}}
}

func (u *upload) partRequest(number int) object.Request {
	r := u.request(http.MethodPut)
	r.Query.Set("partNumber", strconv.Itoa(number))
	return r
}

func (u *upload) add(part sentPart) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.parts = append(u.parts, part)
}

func (u *upload) Send(ctx context.Context, part object.Part) error {
	r := u.partRequest(part.Number)
	r.Body = part.Data
	reply, err := u.Do(ctx, r)
	u.add(sentPart{part.Number, reply.Header.Get("ETag")})
	return err
}

func (u *upload) Finish(ctx context.Context, last object.Part) error {
	if err := u.Send(ctx, last); err != nil {
		return err
	}
	return u.complete(ctx)
}

func (u *upload) complete(ctx context.Context) (err error) {
	slices.SortFunc(u.parts, func(a, b sentPart) int { return a.PartNumber - b.PartNumber })
	r := u.request(http.MethodPost)
	r.Header, r.Precondition, r.Parse = u.guard(http.Header{"Content-Type": {"application/xml"}}, u.to), fs.ErrExist, u.into(new(struct{}), fs.ErrExist)
	if r.Body, err = xml.Marshal(struct {
		XMLName xml.Name `xml:"http://s3.amazonaws.com/doc/2006-03-01/ CompleteMultipartUpload"`
		Part    []sentPart
	}{Part: u.parts}); err == nil {
		_, err = u.Do(ctx, r)
	}
	return err
}

func (u *upload) Abort(ctx context.Context) error {
	_, err := u.Do(ctx, u.request(http.MethodDelete))
	return err
}

func (b *bucket) copyInParts(ctx context.Context, from object.Object, to object.Target) error {
	source, err := b.Do(ctx, object.Request{Method: http.MethodHead, Path: from.Key})
	if err != nil {
		return err
	}
	header := b.newObject(nil)
	for name, values := range source.Header {
		described := []string{"Content-Type", "Content-Encoding", "Content-Language", "Content-Disposition", "Cache-Control"}
		if slices.Contains(described, name) || strings.HasPrefix(strings.ToLower(name), metadataPrefix) {
			header[name] = values
		}
	}
	u, err := b.begin(ctx, to, header)
	if err != nil {
		return err
	}
	if err = u.copyParts(ctx, from); err == nil {
		err = u.complete(ctx)
	}
	if err != nil {
		object.Abandon(ctx, u)
	}
	return err
}

func (u *upload) copyParts(ctx context.Context, from object.Object) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelParts)
	size := max(copyPartBytes, from.Size/object.MaxParts+1)
	for offset := int64(0); offset < from.Size; offset += size {
		group.Go(func() error {
			part := sentPart{PartNumber: int(offset/size) + 1}
			r := u.partRequest(part.PartNumber)
			r.Header, r.Precondition, r.Parse = u.copySource(from), storage.ErrChanged, u.into(&part, storage.ErrChanged)
			r.Header.Set("X-Amz-Copy-Source-Range", fmt.Sprintf("bytes=%d-%d", offset, min(offset+size, from.Size)-1))
			_, err := u.Do(ctx, r)
			u.add(part)
			return err
		})
	}
	return group.Wait()
}

func (b *bucket) Sweep(ctx context.Context, key string) error {
	for query := (url.Values{"uploads": {""}, "prefix": {key}}); ; {
		var page struct {
			IsTruncated   bool
			NextKeyMarker string
			NextID        string `xml:"NextUploadIdMarker"`
			Upload        []struct {
				Key string
				ID  string `xml:"UploadId"`
			}
		}
		if _, err := b.Do(ctx, object.Request{Method: http.MethodGet, Query: query, Parse: b.into(&page, nil)}); err != nil {
			return err
		}
		for _, found := range page.Upload {
			if found.Key == key || strings.HasPrefix(found.Key, key+"/") {
				_ = (&upload{bucket: b, to: object.Target{Key: found.Key}, id: found.ID}).Abort(ctx) // it may have just ended
			}
		}
		if !page.IsTruncated || page.NextKeyMarker == query.Get("key-marker") && page.NextID == query.Get("upload-id-marker") {
			return nil
		}
		query["key-marker"], query["upload-id-marker"] = []string{page.NextKeyMarker}, []string{page.NextID}
	}
}
