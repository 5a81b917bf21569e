package object

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5" //nolint:gosec // the checksum that the stores know
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/wait"
)

const (
	maxReplyBytes = 64 << 20 // of all but an object's content
	firstPause    = 100 * time.Millisecond
	longestPause  = 20 * time.Second
)

// A Vendor is what a [Client] must know of one protocol.
type Vendor interface {
	// Discover finds the endpoint and credentials that this process has.
	Discover(ctx context.Context) (storage.Grant, error)
	// Address returns a request's URL. It may add to the header.
	Address(grant storage.Grant, r Request, header http.Header) (string, error)
	Sign(grant storage.Grant, r *http.Request) error
	// Explain fills in what a refusal's header and body say, and corrects what its status suggests.
	Explain(refusal *Refusal, reply Reply)
}

// A Request is one call. All are safe to make again.
type Request struct {
	Method string
	Path   string // as the Vendor's Address takes it
	Query  url.Values
	Header http.Header
	Body   []byte
	// Precondition is what it means if the request's condition does not hold.
	Precondition error
	// Parse, if set, reads a reply. Unless its error is a [Refusal], the reply was damaged and is asked for again.
	Parse func(Reply) error
}

// A Reply is a whole answer.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// A Client makes the requests to one bucket.
type Client struct {
	Vendor  Vendor
	Store   *storage.Store // which may have a grant to lend
	Root    storage.Path
	Retries int
	Timeout time.Duration // for any progress; 0 is for ever

	mu    sync.Mutex
	grant storage.Grant
}

// transport is shared, so that buckets at one endpoint share connections. It
// speaks HTTP/1.1, since one connection would be too slow for all streams.
var transport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
	MaxIdleConnsPerHost: 128,
	IdleConnTimeout:     15 * time.Second, // S3 closes them at 20
	DisableCompression:  true,
	ReadBufferSize:      64 << 10,
	WriteBufferSize:     64 << 10,
}

// Lend returns the current grant, renewed if it is about to expire.
func (c *Client) Lend(ctx context.Context) (storage.Grant, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.grant.Usable(time.Now()) {
		return c.grant, nil
	}
	grant, err := c.Store.Borrow(ctx, c.Root)
	if err == nil && !grant.Usable(time.Now()) {
		grant, err = c.Vendor.Discover(ctx)
	}
	if err != nil {
		// Not wrapped: a missing key file must not pass for a missing object.
		return grant, cmp.Or(context.Cause(ctx), error(&Refusal{Message: err.Error(), Passing: c.grant != storage.Grant{}}))
	}
	c.grant = grant
	return grant, nil
}

// Do makes a request until it is answered or refused for good.
func (c *Client) Do(ctx context.Context, r Request) (reply Reply, err error) {
	err = c.retry(ctx, func() error {
		reply, err = c.try(ctx, r)
		return err
	})
	return reply, err
}

func (c *Client) try(ctx context.Context, r Request) (Reply, error) {
	response, err := c.send(ctx, r)
	if err != nil {
		return Reply{}, err
	}
	reply, err := readReply(response)
	if err == nil && r.Parse != nil {
		err = r.Parse(reply)
	}
	return reply, err
}

// Range starts to read part of an object. isVersion checks the reply, since not every server honours a condition.
func (c *Client) Range(ctx context.Context, r Request, o Object, offset, length int64, isVersion func(http.Header) bool) (body io.ReadCloser, err error) {
	span := fmt.Sprintf("%d-%d", offset, offset+length-1)
	r.Header.Set("Range", "bytes="+span)
	r.Method, r.Precondition = http.MethodGet, storage.ErrChanged
	var response *http.Response
	if err := c.retry(ctx, func() error {
		response, err = c.send(ctx, r) //nolint:bodyclose // by the caller
		return err
	}); err != nil {
		return nil, err
	}
	whole := response.StatusCode == http.StatusOK && length == o.Size
	switch got := response.Header.Get("Content-Range"); {
	case !isVersion(response.Header):
		err = storage.ErrChanged
	case !whole && got != fmt.Sprintf("bytes %s/%d", span, o.Size):
		err = fmt.Errorf("asked for bytes %s of %d, the store sent %q", span, o.Size, cmp.Or(got, "all"))
	default:
		return response.Body, nil
	}
	response.Body.Close()
	return nil, err
}

// retry calls try until it succeeds, fails for good, or has been called too often.
func (c *Client) retry(ctx context.Context, try func() error) error {
	for failures := 0; ; failures++ {
		err := try()
		if refusal, ok := errors.AsType[*Refusal](err); ok {
			refusal.Repeated = failures > 0
		}
		if err == nil || ctx.Err() == nil && !isPassing(err) {
			return err
		}
		if err := pause(ctx, failures, c.Retries, err); err != nil {
			return err
		}
	}
}

// pause waits before another try, or returns why there will be none.
func pause(ctx context.Context, failures, retries int, cause error) error {
	if failures >= retries && ctx.Err() == nil {
		// Some readers take any error that matches an EOF for the end of the data.
		if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
			cause = errors.New(cause.Error())
		}
		return fmt.Errorf("%w (tried %d times)", cause, failures+1)
	}
	longest := min(firstPause<<min(failures, 16), longestPause)
	_ = wait.Sleep(ctx, longest/2+rand.N(longest/2))
	return context.Cause(ctx)
}

func isPassing(err error) bool {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Passing
	}
	if lookUp, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookUp.IsNotFound
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return !untrusted && !notTLS
}

// send returns a response that is no refusal. Redirects are not followed, so credentials go nowhere else.
func (c *Client) send(ctx context.Context, r Request) (*http.Response, error) {
	grant, err := c.Lend(ctx)
	if err != nil {
		return nil, err
	}
	dog := newWatchdog(ctx, c.Timeout)
	request, err := c.build(dog, grant, r)
	if err != nil {
		dog.end()
		return nil, &Refusal{Message: err.Error()}
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		defer dog.end()
		return nil, fmt.Errorf("reach %s: %w", request.URL.Host, dog.explain(err))
	}
	response.Body = dog.watchReply(response.Body)
	// Cloud Storage's 308 acknowledges a part.
	if response.StatusCode/100 == 2 || response.StatusCode == http.StatusPermanentRedirect && response.Header.Get("Location") == "" {
		return response, nil
	}
	reply, _ := readReply(response) // the status says enough
	refusal := newRefusal(reply.Status, r.Precondition)
	if c.Vendor.Explain(refusal, reply); refusal.Expired && grant.Token != "" {
		refusal.Passing = true
		c.mu.Lock()
		c.grant.Expires = time.Now()
		c.mu.Unlock()
	}
	return nil, refusal
}

func (c *Client) build(dog *watchdog, grant storage.Grant, r Request) (*http.Request, error) {
	header := http.Header{"User-Agent": {"howdah"}}
	for name, values := range r.Header {
		header[http.CanonicalHeaderKey(name)] = values
	}
	address, err := c.Vendor.Address(grant, r, header)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(dog.ctx, r.Method, address, nil)
	if err != nil { // which quotes the URL, and so perhaps a token
		return nil, fmt.Errorf("the endpoint %q makes no URL", grant.Endpoint)
	}
	request.Header, request.ContentLength = header, int64(len(r.Body))
	if len(r.Body) > 0 {
		request.Body = dog.watchRequest(bytes.NewReader(r.Body))
	}
	return request, c.Vendor.Sign(grant, request)
}

func readReply(response *http.Response) (Reply, error) {
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if len(body) > maxReplyBytes {
		err = &Refusal{Message: fmt.Sprintf("the store's reply is longer than %d MiB", maxReplyBytes>>20)}
	}
	return Reply{response.StatusCode, response.Header, body}, err
}

// ContentMD5 is the header by which a store checks what it is sent.
func ContentMD5(data []byte) string {
	sum := md5.Sum(data) //nolint:gosec // as above
	return base64.StdEncoding.EncodeToString(sum[:])
}
