// Package s3 speaks Amazon S3's protocol, for s3a:// and s3://. AWS's own library finds the credentials and signs.
package s3

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	"github.com/howdah-dev/howdah/internal/storage/object"
)

const (
	leastPartBytes = 5 << 20
	defaultRegion  = "us-east-1"
	// Content-MD5, which is signed, vouches for a body.
	unsignedPayload = "UNSIGNED-PAYLOAD"
)

type bucket struct {
	*object.Client
	name       string
	conf       *conf.Conf
	encryption http.Header
	signer     *v4.Signer
	region     atomic.Pointer[string] // once S3 has corrected the grant's
}

// Mount is a [storage.Mounter].
func Mount(store *storage.Store, root storage.Path) (storage.FileSystem, error) {
	if !object.IsName(root.Authority) {
		return nil, fmt.Errorf("write it like %s://bucket/path; keys and endpoints are settings, such as %s", root.Scheme, conf.S3Endpoint.Name)
	}
	c, err := store.Conf().ForBucket(root.Authority)
	if err != nil {
		return nil, err
	}
	if conf.S3PartSize.Get(c) < leastPartBytes {
		return nil, fmt.Errorf("%s must be at least 5m", conf.S3PartSize.Name)
	}
	b := &bucket{name: root.Authority, conf: c, signer: v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })}
	if b.encryption, err = encryptionHeader(c); err != nil {
		return nil, err
	}
	b.Client = &object.Client{Vendor: b, Store: store, Root: root, Retries: conf.S3Retries.Get(c), Timeout: conf.S3Timeout.Get(c)}
	return object.New(object.Config{Bucket: b, Client: b.Client, PartBytes: conf.S3PartSize.Get(c), Husks: true}), nil
}

func encryptionHeader(c *conf.Conf) (http.Header, error) {
	algorithm, header := conf.S3Encryption.Get(c), http.Header{}
	if algorithm == "" {
		return header, nil
	}
	name, known := map[string]string{"AES256": "AES256", "SSE-KMS": "aws:kms", "DSSE-KMS": "aws:kms:dsse"}[algorithm]
	if !known {
		return nil, fmt.Errorf("%s is %q, but only AES256, SSE-KMS and DSSE-KMS are supported", conf.S3Encryption.Name, algorithm)
	}
	header.Set("X-Amz-Server-Side-Encryption", name)
	if key := conf.S3EncryptionKey.Get(c); key != "" && name != "AES256" {
		header.Set("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id", key)
	}
	return header, nil
}

func (b *bucket) Discover(ctx context.Context) (storage.Grant, error) {
	options := []func(*config.LoadOptions) error{config.WithRegion(conf.S3Region.Get(b.conf)), config.WithLogger(logging.Nop{})}
	id, secret := conf.S3AccessKey.Get(b.conf), conf.S3SecretKey.Get(b.conf)
	if (id == "") != (secret == "") {
		return storage.Grant{}, fmt.Errorf("set both %s and %s, or neither", conf.S3AccessKey.Name, conf.S3SecretKey.Name)
	} else if id != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(id, secret, conf.S3SessionToken.Get(b.conf))))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return storage.Grant{}, fmt.Errorf("read AWS's settings: %w", err)
	}
	endpoint := cmp.Or(conf.S3Endpoint.Get(b.conf), os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"),
		profileEndpoint(ctx, settings), aws.ToString(settings.BaseEndpoint))
	settings.Region = cmp.Or(conf.S3Region.Get(b.conf), regionOf(endpoint), settings.Region, defaultRegion)
	grant := storage.Grant{Region: settings.Region}
	if endpoint != "" && endpoint != "s3.amazonaws.com" { // Hadoop's default, which means any region
		grant.Endpoint = object.WithScheme(endpoint, b.scheme())
	}
	if providers := conf.S3Provider.Get(b.conf); len(providers) == 1 && strings.HasSuffix(providers[0], ".AnonymousAWSCredentialsProvider") {
		return grant, nil
	}
	provider := settings.Credentials
	if role := conf.S3Role.Get(b.conf); role != "" {
		provider = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), role)
	}
	found, err := provider.Retrieve(ctx)
	if err != nil {
		return grant, fmt.Errorf("no credentials for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, a profile, or %s and %s: %w", conf.S3AccessKey.Name, conf.S3SecretKey.Name, err)
	}
	grant.KeyID, grant.Secret, grant.Token = found.AccessKeyID, found.SecretAccessKey, found.SessionToken
	if found.CanExpire {
		grant.Expires = found.Expires
	}
	return grant, nil
}

// profileEndpoint returns the endpoint that the profile's "services" section gives S3.
func profileEndpoint(ctx context.Context, settings aws.Config) string {
	for _, source := range settings.ConfigSources {
		if profile, ok := source.(config.SharedConfig); ok {
			endpoint, _, _ := profile.GetServiceBaseEndpoint(ctx, "S3")
			return endpoint
		}
	}
	return ""
}

// regionOf returns the region that one of AWS's own endpoints names.
func regionOf(endpoint string) string {
	if match := regexp.MustCompile(`[.-]([a-z]{2}(?:-[a-z]+)+-\d+)\.(?:vpce\.)?amazonaws\.com`).FindStringSubmatch(endpoint); match != nil {
		return strings.TrimPrefix(match[1], "s3-")
	}
	return ""
}

func (b *bucket) scheme() string {
	if conf.S3TLS.Get(b.conf) {
		return "https"
	}
	return "http"
}

func (b *bucket) regionFor(grant storage.Grant) string {
	return *cmp.Or(b.region.Load(), &grant.Region)
}

func (b *bucket) Address(grant storage.Grant, r object.Request, header http.Header) (string, error) {
	endpoint := grant.Endpoint
	if region := b.regionFor(grant); endpoint == "" {
		if endpoint = b.scheme() + "://s3." + region + ".amazonaws.com"; strings.HasPrefix(region, "cn-") {
			endpoint += ".cn"
		}
	}
	base, err := url.Parse(endpoint)
	if err != nil || base.Host == "" {
		return "", fmt.Errorf("%s is %q, which is no host or URL", conf.S3Endpoint.Name, endpoint)
	}
	_, notIP := netip.ParseAddr(base.Hostname())
	// A dot in the bucket's name would not match the endpoint's certificate.
	if conf.S3PathStyle.Get(b.conf) || notIP == nil || base.Hostname() == "localhost" || strings.ContainsAny(b.name, "._") || b.name != strings.ToLower(b.name) {
		base.Path += "/" + b.name
	} else {
		base.Host = b.name + "." + base.Host
	}
	if conf.S3RequesterPays.Get(b.conf) {
		header.Set("X-Amz-Request-Payer", "requester")
	}
	if len(r.Body) > 0 {
		header.Set("Content-MD5", object.ContentMD5(r.Body))
	}
	return strings.TrimSuffix(base.String()+"/"+object.EscapePath(r.Path)+"?"+object.EscapeQuery(r.Query), "?"), nil
}

func (b *bucket) Sign(grant storage.Grant, r *http.Request) error {
	if grant.KeyID == "" {
		return nil
	}
	r.Header.Set("X-Amz-Content-Sha256", unsignedPayload)
	keys := aws.Credentials{AccessKeyID: grant.KeyID, SecretAccessKey: grant.Secret, SessionToken: grant.Token}
	return b.signer.SignHTTP(r.Context(), keys, r, unsignedPayload, "s3", b.regionFor(grant), time.Now())
}

type errorReply struct {
	XMLName               xml.Name `xml:"Error"`
	Code, Message, Region string
}

func (b *bucket) Explain(refusal *object.Refusal, reply object.Reply) {
	var said errorReply
	_ = xml.Unmarshal(reply.Body, &said) // a HEAD's has no body, and a proxy's is no XML
	refusal.Code, refusal.Message = said.Code, said.Message
	switch said.Code {
	case "NoSuchBucket":
		refusal.NoBucket(b.name)
	case "NoSuchUpload":
		refusal.Kind = nil
	case "ExpiredToken", "TokenRefreshRequired":
		refusal.Kind, refusal.Expired = fs.ErrPermission, true
	case "InternalError", "SlowDown", "ServiceUnavailable", "RequestTimeout", "IncompleteBody", "BadDigest", "OperationAborted", "ConditionalRequestConflict":
		refusal.Passing = true
	case "NotImplemented":
		refusal.Message += "; if the service has no conditional writes, set " + conf.S3Conditional.Name + " to false"
	case "":
		if reply.Status == http.StatusBadRequest { // which is all that a HEAD says of an expired token
			refusal.Kind, refusal.Expired = fs.ErrPermission, true
		}
	}
	region := cmp.Or(reply.Header.Get("X-Amz-Bucket-Region"), said.Region)
	if object.IsName(region) && slices.Contains([]int{http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusBadRequest}, reply.Status) {
		refusal.Passing = true
		b.region.Store(&region)
	}
}

// into parses a reply, which may be an error even if its status is 200: S3 sends that before a long call has ended.
func (b *bucket) into(result any, precondition error) func(object.Reply) error {
	return func(reply object.Reply) error {
		if xml.Unmarshal(reply.Body, new(errorReply)) == nil {
			refusal := &object.Refusal{Status: reply.Status}
			if b.Explain(refusal, reply); refusal.Code == "PreconditionFailed" {
				refusal.Kind = precondition
			}
			return refusal
		}
		if err := xml.Unmarshal(reply.Body, result); err != nil {
			return errors.New("the store's reply is not S3's: " + err.Error())
		}
		return nil
	}
}
