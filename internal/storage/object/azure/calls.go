package azure

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/object"
	"github.com/howdah-dev/howdah/internal/wait"
)

const (
	metadataPrefix = "x-ms-meta-"
	// folderKey is the metadata of a real directory, and of Hadoop's marker for one.
	folderKey = "hdi_isfolder"
	copyPoll  = 200 * time.Millisecond
)

func (c *container) Head(ctx context.Context, key string) (object.Object, error) {
	reply, err := c.Do(ctx, object.Request{Method: http.MethodHead, Path: key})
	if err != nil {
		return object.Object{}, err
	}
	o, err := object.FromHeader(key, reply.Header, metadataPrefix)
	o.Marker = strings.EqualFold(o.Metadata[folderKey], "true")
	if sum, err := base64.StdEncoding.DecodeString(reply.Header.Get("Content-MD5")); err == nil && len(sum) > 0 {
		o.MD5 = sum
	}
	return o, err
}

func (c *container) Get(ctx context.Context, o object.Object, offset, length int64) (io.ReadCloser, error) {
	return c.Range(ctx, object.Request{Path: o.Key, Header: http.Header{"If-Match": {o.ETag()}}}, o, offset, length, o.HasETag)
}

type listing struct {
	XMLName    xml.Name `xml:"EnumerationResults"`
	NextMarker string
	Prefixes   []name `xml:"Blobs>BlobPrefix>Name"`
	Blobs      []struct {
		Name     name
		ETag     string `xml:"Properties>Etag"`
		Size     int64  `xml:"Properties>Content-Length"`
		Modified string `xml:"Properties>Last-Modified"`
		Metadata struct {
			Pairs []struct {
				XMLName xml.Name
				Value   string `xml:",chardata"`
			} `xml:",any"`
		}
	} `xml:"Blobs>Blob"`
}

// A name is encoded if XML cannot hold it.
type name struct {
	Encoded bool   `xml:",attr"`
	Text    string `xml:",chardata"`
}

func parseListing(body []byte) (page object.Page, err error) {
	var l listing
	if err := xml.Unmarshal(body, &l); err != nil {
		return page, errors.New("the store's reply is not Azure's: " + err.Error())
	}
	decode := func(n name) string {
		if !n.Encoded {
			return n.Text
		}
		key, bad := url.PathUnescape(n.Text)
		err = errors.Join(err, bad)
		return key
	}
	for _, blob := range l.Blobs {
		o := object.Object{Key: decode(blob.Name), Version: object.Unquote(blob.ETag), Size: blob.Size}
		o.ModTime, _ = http.ParseTime(blob.Modified)
		for _, pair := range blob.Metadata.Pairs {
			o.Marker = o.Marker || strings.EqualFold(pair.XMLName.Local, folderKey) && strings.EqualFold(pair.Value, "true")
		}
		page.Objects = append(page.Objects, o)
	}
	for _, prefix := range l.Prefixes {
		page.Prefixes = append(page.Prefixes, decode(prefix))
	}
	page.Next = l.NextMarker
	return page, err
}

func (c *container) List(ctx context.Context, q object.Query) (page object.Page, err error) {
	query := url.Values{"restype": {"container"}, "comp": {"list"}, "include": {"metadata"}, "maxresults": {strconv.Itoa(q.Limit)}}
	if q.Prefix != "" {
		query.Set("prefix", q.Prefix)
	}
	if q.Shallow {
		query.Set("delimiter", "/")
	}
	if q.Token != "" {
		query.Set("marker", q.Token)
	}
	_, err = c.Do(ctx, object.Request{Method: http.MethodGet, Query: query, Parse: func(reply object.Reply) error {
		page, err = parseListing(reply.Body)
		return err
	}})
	return page, err
}

// write returns the request that makes a target.
func write(to object.Target) object.Request {
	header := object.MetadataHeader(to.Metadata, metadataPrefix)
	if !to.Overwrite {
		header.Set("If-None-Match", "*")
	}
	return object.Request{Method: http.MethodPut, Path: to.Key, Header: header, Precondition: fs.ErrExist}
}

func (c *container) Put(ctx context.Context, to object.Target, data []byte) error {
	r := write(to)
	r.Body = data
	r.Header.Set("X-Ms-Blob-Type", "BlockBlob")
	_, err := c.Do(ctx, r)
	return err
}

// Mark shares its key with a file of the directory's name, which it must not replace.
func (c *container) Mark(ctx context.Context, key string) error {
	err := c.Put(ctx, object.Target{Key: key, Metadata: map[string]string{folderKey: "true"}}, nil)
	if errors.Is(err, fs.ErrExist) {
		if found, headErr := c.Head(ctx, key); headErr != nil || found.Marker {
			return headErr
		}
	}
	return err
}

func (c *container) Delete(ctx context.Context, o object.Object) error {
	header := http.Header{}
	if o.Version != "" {
		header.Set("If-Match", o.ETag())
	}
	_, err := c.Do(ctx, object.Request{Method: http.MethodDelete, Path: o.Key, Header: header, Precondition: storage.ErrChanged})
	return err
}

// Copy waits for a copy that Azure makes in the background, which within an account is rare.
func (c *container) Copy(ctx context.Context, from object.Object, to object.Target) error {
	r := write(to)
	r.Precondition = object.ErrEither
	r.Header.Set(copySource, from.Key)
	r.Header.Set("X-Ms-Source-If-Match", from.ETag())
	reply, err := c.Do(ctx, r)
	id := reply.Header.Get("X-Ms-Copy-Id")
	for err == nil && reply.Header.Get("X-Ms-Copy-Status") == "pending" {
		if err = wait.Sleep(ctx, copyPoll); err == nil {
			reply, err = c.Do(ctx, object.Request{Method: http.MethodHead, Path: to.Key})
		}
	}
	if status := reply.Header.Get("X-Ms-Copy-Status"); err == nil && (status != "success" || reply.Header.Get("X-Ms-Copy-Id") != id) {
		return fmt.Errorf("the store did not finish the copy: %s %s", status, reply.Header.Get("X-Ms-Copy-Status-Description"))
	}
	return err
}

// An upload is a set of uncommitted blocks, whose ids are its own.
type upload struct {
	*container
	to object.Target
	id string
}

func (c *container) Upload(_ context.Context, to object.Target) (object.Upload, error) {
	return &upload{c, to, rand.Text()}, nil
}

func (u *upload) block(number int) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s-%09d", u.id, number))
}

func (u *upload) Send(ctx context.Context, part object.Part) error {
	_, err := u.Do(ctx, object.Request{Method: http.MethodPut, Path: u.to.Key, Query: url.Values{"comp": {"block"}, "blockid": {u.block(part.Number)}}, Body: part.Data})
	return err
}

func (u *upload) Finish(ctx context.Context, last object.Part) error {
	if err := u.Send(ctx, last); err != nil {
		return err
	}
	r := write(u.to)
	r.Query, r.Body = url.Values{"comp": {"blocklist"}}, []byte(xml.Header+"<BlockList>")
	for number := 1; number <= last.Number; number++ {
		r.Body = fmt.Appendf(r.Body, "<Latest>%s</Latest>", u.block(number))
	}
	r.Body = append(r.Body, "</BlockList>"...)
	_, err := u.Do(ctx, r)
	return err
}

// Abort has nothing to call. Azure drops uncommitted blocks when the blob is next written, or after a week.
func (*upload) Abort(context.Context) error { return nil }
