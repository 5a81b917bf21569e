package gcs

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/howdah-dev/howdah/internal/storage/object"
)

func addToSum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

func (b *bucket) uploadRequest(kind string, to object.Target, sum []byte) object.Request {
	query := guard(to)
	query.Set("uploadType", kind)
	description, _ := json.Marshal(resource{Name: to.Key, ContentType: "application/octet-stream", Metadata: to.Metadata, CRC32C: sum}) // plain data
	return object.Request{
		Method: http.MethodPost, Path: "/upload" + b.objects(), Query: query,
		Header: http.Header{"Content-Type": {"application/json"}}, Body: description, Precondition: fs.ErrExist,
	}
}

func (b *bucket) Put(ctx context.Context, to object.Target, data []byte) error {
	r, boundary := b.uploadRequest("multipart", to, binary.BigEndian.AppendUint32(nil, addToSum(0, data))), rand.Text()
	r.Header.Set("Content-Type", "multipart/related; boundary="+boundary)
	const parts = "--%[1]s\r\nContent-Type: application/json\r\n\r\n%[2]s\r\n--%[1]s\r\nContent-Type: application/octet-stream\r\n\r\n"
	r.Body = slices.Concat(fmt.Appendf(nil, parts, boundary, r.Body), data, []byte("\r\n--"+boundary+"--\r\n"))
	_, err := b.Do(ctx, r)
	return b.needsBucket(err)
}

// An upload is a resumable session. Bytes that it has already may be sent again.
type upload struct {
	*bucket
	to      object.Target
	session url.Values
	sum     uint32
}

func (b *bucket) Upload(ctx context.Context, to object.Target) (object.Upload, error) {
	reply, err := b.Do(ctx, b.uploadRequest("resumable", to, nil))
	if err != nil {
		return nil, b.needsBucket(err)
	}
	location, err := url.Parse(reply.Header.Get("Location"))
	if err != nil || !location.Query().Has("upload_id") {
		return nil, errors.New("the store gave the upload no id")
	}
	return &upload{bucket: b, to: to, session: location.Query()}, nil
}

func (u *upload) request(method string) object.Request {
	return object.Request{Method: method, Path: "/upload" + u.objects(), Query: u.session, Header: http.Header{}, Precondition: fs.ErrExist}
}

// send sends a part until the store has kept all of it, which one reply need not say.
func (u *upload) send(ctx context.Context, part object.Part, last bool) (reply object.Reply, err error) {
	u.sum = addToSum(u.sum, part.Data)
	r, end, total := u.request(http.MethodPut), part.Offset+int64(len(part.Data)), "*"
	if last {
		total = strconv.FormatInt(end, 10)
		r.Header.Set("X-Goog-Hash", "crc32c="+base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, u.sum)))
	}
	r.Header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%s", part.Offset, end-1, total))
	r.Body, r.Parse = part.Data, func(reply object.Reply) error {
		unfinished, kept := reply.Status == http.StatusPermanentRedirect, reply.Header.Get("Range")
		if unfinished == last || unfinished && kept != fmt.Sprintf("bytes=0-%d", end-1) {
			return fmt.Errorf("sent %d bytes, the store kept %q", end, kept)
		}
		return nil
	}
	if reply, err = u.Do(ctx, r); errors.Is(err, fs.ErrNotExist) {
		refusal, _ := errors.AsType[*object.Refusal](err)
		refusal.Kind, refusal.Message = nil, "the store has forgotten the upload"
	}
	return reply, err
}

func (u *upload) Send(ctx context.Context, part object.Part) error {
	_, err := u.send(ctx, part, false)
	return err
}

func (u *upload) Finish(ctx context.Context, last object.Part) error {
	reply, err := u.send(ctx, last, true)
	var made resource
	if err == nil {
		err = into(&made)(reply)
	}
	// Google checks this before it makes the object, but not every other service does.
	if err == nil && !bytes.Equal(made.CRC32C, binary.BigEndian.AppendUint32(nil, u.sum)) {
		return errors.Join(errors.New("the store's checksum is not that of what was sent"), u.Delete(ctx, made.object()))
	}
	return err
}

func (u *upload) Abort(ctx context.Context) error {
	const cancelled = 499
	_, err := u.Do(ctx, u.request(http.MethodDelete))
	if refusal, ok := errors.AsType[*object.Refusal](err); ok && refusal.Status == cancelled {
		return nil
	}
	return err
}
