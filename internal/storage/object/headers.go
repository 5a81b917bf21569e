package object

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// FromHeader reads the reply to a HEAD, as S3 and Azure both word it.
func FromHeader(key string, header http.Header, metadataPrefix string) (Object, error) {
	o := Object{Key: key, Version: Unquote(header.Get("ETag")), Metadata: map[string]string{}}
	var err error
	if o.Size, err = strconv.ParseInt(header.Get("Content-Length"), 10, 64); err != nil || o.Size < 0 {
		return o, fmt.Errorf("the store gave the size %q", header.Get("Content-Length"))
	}
	o.ModTime, _ = http.ParseTime(header.Get("Last-Modified")) // some give none for a directory
	for name, values := range header {
		if name, ok := strings.CutPrefix(strings.ToLower(name), metadataPrefix); ok {
			o.Metadata[name] = values[0]
		}
	}
	return o, nil
}

// MetadataHeader is the reverse of what [FromHeader] does for metadata.
func MetadataHeader(metadata map[string]string, prefix string) http.Header {
	header := http.Header{}
	for name, value := range metadata {
		header.Set(prefix+name, value)
	}
	return header
}

// Unquote makes a version of an ETag, which has quotes in some places and not in others.
func Unquote(etag string) string { return strings.Trim(etag, `"`) }

// ETag is the reverse of [Unquote].
func (o Object) ETag() string { return `"` + o.Version + `"` }

// HasETag reports whether a reply is about this version.
func (o Object) HasETag(header http.Header) bool { return Unquote(header.Get("ETag")) == o.Version }

// Escape encodes all but letters, digits and "-._~", as signatures require.
func Escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// EscapePath is [Escape], but leaves slashes.
func EscapePath(key string) string { return strings.ReplaceAll(Escape(key), "%2F", "/") }

// EscapeQuery encodes a query likewise.
func EscapeQuery(query url.Values) string { return strings.ReplaceAll(query.Encode(), "+", "%20") }

// WithScheme makes a URL, with no final slash, of an endpoint that may be only a host.
func WithScheme(endpoint, scheme string) string {
	if !strings.Contains(endpoint, "://") {
		endpoint = scheme + "://" + endpoint
	}
	return strings.TrimRight(endpoint, "/")
}

// IsName reports whether a bucket's name, or the like, can stand in a URL as it is.
func IsName(text string) bool { return strings.Trim(text, ".") != "" && Escape(text) == text }
