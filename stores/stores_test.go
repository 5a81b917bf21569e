package stores_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/storage"
	_ "github.com/howdah-dev/howdah/stores"
)

// These tests give the replies that a vendor documents and no local server gives.

const azureRoot = "abfss://container@account.dfs.core.windows.net"

// TestMain keeps the vendors' libraries from the user's credentials, and from any metadata service.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if prefix, _, _ := strings.Cut(name, "_"); prefix == "AWS" || prefix == "AZURE" || name == "STORAGE_EMULATOR_HOST" {
			os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"GOOGLE_APPLICATION_CREDENTIALS": os.DevNull, "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
	} {
		os.Setenv(name, value)
	}
	m.Run()
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// settingsFor points every vendor at one server. Further settings come in pairs.
func settingsFor(t testing.TB, endpoint string, more ...string) *conf.Conf {
	values := map[string]string{
		"fs.s3a.endpoint": endpoint, "fs.s3a.access.key": "id", "fs.s3a.secret.key": "secret",
		"fs.gs.storage.root.url": endpoint, "fs.gs.auth.type": "UNAUTHENTICATED",
		"fs.azure.abfs.endpoint": endpoint, "fs.azure.account.key": "a2V5",
		"fs.s3a.retry.limit": "1", "fs.gs.http.max.retry": "1", "fs.azure.io.retry.max.retries": "1",
	}
	for i := 0; i < len(more); i += 2 {
		values[more[i]] = more[i+1]
	}
	c, err := conf.New(values)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func open(t testing.TB, endpoint string, more ...string) *storage.Store {
	return storage.New(storage.Config{Conf: settingsFor(t, endpoint, more...)})
}

func writeFile(t *testing.T, content string) string {
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func says(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error that says %q", err, text)
	}
}

const emptyListing = "<ListBucketResult/>"

func TestS3Credentials(t *testing.T) {
	var signed atomic.Value
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		signed.Store(r.Header.Get("Authorization") + " " + r.Header.Get("X-Amz-Security-Token"))
		fmt.Fprint(w, emptyListing)
	})
	signs := func(store *storage.Store, bucket string, parts ...string) {
		t.Helper()
		_, err := store.List(t.Context(), "s3://"+bucket)
		for _, part := range parts {
			if got, _ := signed.Load().(string); err != nil || !strings.Contains(got, part) {
				t.Errorf("%s was signed %q, %v; want %q in that", bucket, got, err, part)
			}
		}
	}
	keyed := open(t, endpoint, "fs.s3a.bucket.a.b.access.key", "own", "fs.s3a.bucket.a.b.session.token", "temporary")
	signs(keyed, "a.b", "Credential=own/", " temporary")
	signs(keyed, "a", "Credential=id/", "/us-east-1/s3/")

	t.Setenv("AWS_CONFIG_FILE", writeFile(t, "[profile p]\nregion = eu-west-2\naws_access_key_id = profiled\naws_secret_access_key = s\nendpoint_url = "+endpoint))
	t.Setenv("AWS_PROFILE", "p")
	signs(open(t, "", "fs.s3a.access.key", "", "fs.s3a.secret.key", ""), "a", "Credential=profiled/", "/eu-west-2/s3/")

	_, err := open(t, endpoint, "fs.s3a.aws.credentials.provider", "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider").List(t.Context(), "s3a://a")
	if err != nil || signed.Load() != " " {
		t.Errorf("an anonymous request was signed %q, %v", signed.Load(), err)
	}
}

func TestMissingCredentialsAreNoMissingFile(t *testing.T) {
	store := open(t, serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was made") }), "fs.s3a.access.key", "", "fs.s3a.secret.key", "",
		"fs.azure.account.key", "", "fs.gs.auth.type", "SERVICE_ACCOUNT_JSON_KEYFILE", "fs.gs.auth.service.account.json.keyfile", filepath.Join(t.TempDir(), "none"))
	for _, root := range []string{"s3a://bucket", "gs://bucket", azureRoot} {
		_, err := store.Stat(t.Context(), root+"/f")
		if says(t, err, "no credentials for"); errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v passes for a missing file", err)
		}
	}
}

func TestS3FollowsItsBucketsRegion(t *testing.T) {
	store := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			w.WriteHeader(http.StatusMovedPermanently)
		}
		fmt.Fprint(w, emptyListing)
	}))
	if _, err := store.List(t.Context(), "s3a://bucket"); err != nil {
		t.Error(err)
	}
}

func TestExpiredGrantIsBorrowedAgain(t *testing.T) {
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Security-Token") != "2" {
			http.Error(w, "<Error><Code>ExpiredToken</Code></Error>", http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, emptyListing)
	})
	loans := 0
	store := storage.New(storage.Config{Conf: settingsFor(t, endpoint), Borrow: func(context.Context, storage.Path) (storage.Grant, error) {
		loans++
		return storage.Grant{Endpoint: endpoint, Region: "r", KeyID: "id", Secret: "s", Token: fmt.Sprint(loans), Expires: time.Now().Add(time.Hour)}, nil
	}})
	for range 2 {
		if _, err := store.List(t.Context(), "s3a://bucket"); err != nil || loans != 2 {
			t.Errorf("got %v after %d loans", err, loans)
		}
	}
}

func TestS3CopyThatFailsAfterItsStatus(t *testing.T) {
	var header atomic.Value
	store := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		header.Store(r.Header.Get("X-Amz-Server-Side-Encryption"))
		fmt.Fprint(w, "  <Error><Code>InternalError</Code><Message>oops</Message></Error>")
	}), "fs.s3a.bucket.bucket.server-side-encryption-algorithm", "SSE-KMS")
	fsys, from, _ := store.Resolve("s3a://bucket/a")
	says(t, fsys.(storage.ObjectStore).Copy(t.Context(), storage.Info{Path: from}, "/b", false), "oops (200 InternalError) (tried 2 times)")
	if header.Load() != "aws:kms" {
		t.Errorf("the copy asked for the encryption %q", header.Load())
	}
}

func TestRepliesThatAreNoListing(t *testing.T) {
	for reply, complaint := range map[string]string{
		"":                       "is not S3's",
		"<html>a proxy's</html>": "is not S3's",
		"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>":                                                 "cut its listing short",
		"<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>t</NextContinuationToken></ListBucketResult>": "again and again",
	} {
		_, err := open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) })).List(t.Context(), "s3a://bucket")
		says(t, err, complaint)
	}
}

func TestServerThatIgnoresRanges(t *testing.T) {
	file, err := open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "0123456789") })).Open(t.Context(), "s3a://bucket/f")
	if err != nil {
		t.Fatal(err)
	}
	_, err = file.ReadAt(make([]byte, 2), 5)
	says(t, err, "asked for bytes 5-6")
}

func TestGoogleServiceAccount(t *testing.T) {
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token" && r.FormValue("assertion") != "":
			fmt.Fprint(w, `{"access_token": "granted", "expires_in": 3600}`)
		case r.Header.Get("Authorization") == "Bearer granted":
			fmt.Fprint(w, "{}")
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	account, _ := json.Marshal(map[string]string{
		"type": "service_account", "token_uri": endpoint + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	file := writeFile(t, string(account))
	_, bySetting := open(t, endpoint, "fs.gs.auth.type", "APPLICATION_DEFAULT", "fs.gs.auth.service.account.json.keyfile", file).List(t.Context(), "gs://bucket")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	if _, err := open(t, endpoint, "fs.gs.auth.type", "APPLICATION_DEFAULT").List(t.Context(), "gs://bucket"); err != nil || bySetting != nil {
		t.Errorf("by the variable: %v; by the setting: %v", err, bySetting)
	}
}

func TestGooglePartIsSentUntilAllIsKept(t *testing.T) {
	var sent atomic.Int32
	store := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch span := r.Header.Get("Content-Range"); {
		case r.Method == http.MethodGet && r.URL.Query().Has("prefix"):
			fmt.Fprint(w, "{}")
		case r.Method == http.MethodPost:
			w.Header().Set("Location", "/session?upload_id=1")
		case span == "bytes 0-262143/*":
			w.Header().Set("Range", map[int32]string{1: "bytes=0-99", 2: "bytes=0-262143"}[sent.Add(1)])
			w.WriteHeader(http.StatusPermanentRedirect)
		case span != "":
			fmt.Fprint(w, `{"name": "f", "crc32c": "AAAAAA=="}`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}), "fs.gs.outputstream.upload.chunk.size", "256k")
	w, err := store.Create(t.Context(), "gs://bucket/f", storage.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	_, err = w.Write(make([]byte, 256<<10+1))
	if says(t, errors.Join(err, w.Close()), "checksum is not that of what was sent"); sent.Load() != 2 {
		t.Errorf("the part was sent %d times", sent.Load())
	}
}

func TestAzureSignatureIsSentAndNeverShown(t *testing.T) {
	var sent atomic.Value
	_, err := open(t, serve(t, func(_ http.ResponseWriter, r *http.Request) {
		sent.Store(r.URL.Query().Get("sig"))
		panic(http.ErrAbortHandler)
	}), "fs.azure.account.key", "", "fs.azure.sas.fixed.token.account.dfs.core.windows.net", "?sv=1&sig=secret").List(t.Context(), azureRoot)
	if sent.Load() != "secret" || err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("sent %q, and got %v", sent.Load(), err)
	}
}

func TestBadPathsAndSettings(t *testing.T) {
	endpoint := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was made") })
	for _, c := range [][]string{
		{"s3a://bucket:9000/f", "like s3a://bucket/path"},
		{"gs:///f", "like gs://bucket/path"},
		{"abfs://container/f", "container@account"},
		{"s3a://b/f", "at least 5m", "fs.s3a.bucket.b.multipart.size", "1m"},
		{"s3a://b/f", "only AES256", "fs.s3a.encryption.algorithm", "SSE-C"},
		{"s3a://b/f", "set both", "fs.s3a.secret.key", ""},
		{"gs://b/f", "keys that the client supplies", "fs.gs.encryption.key", "a2V5"},
		{azureRoot, "keys that the client supplies", "fs.azure.encryption.encoded.client-provided-key.account.dfs.core.windows.net", "a2V5"},
		{azureRoot, "not in Base64", "fs.azure.account.key", "?"},
	} {
		_, err := open(t, endpoint, c[2:]...).Stat(t.Context(), c[0])
		says(t, err, c[1])
	}
	// Lend makes no request.
	_, err := open(t, "").Lend(t.Context(), "abfs://container@account.dfs.invalid")
	says(t, err, "not one of Azure's hosts")
}

func TestHadoopsOtherSecretsAreNotPublic(t *testing.T) {
	for _, key := range []string{
		"fs.s3a.proxy.password", "fs.gs.auth.service.account.private.key", "fs.gs.encryption.key",
		"fs.azure.account.oauth2.refresh.token", "fs.azure.account.oauth2.user.password", "fs.azure.encryption.encoded.client-provided-key",
	} {
		c, err := conf.New(map[string]string{key: "x"})
		if err != nil {
			t.Fatal(err)
		}
		says(t, c.CheckPublic(), "is a secret")
	}
}

// FuzzListings holds that whatever a store lists lies in the directory that was asked for.
func FuzzListings(f *testing.F) {
	f.Add(`<ListBucketResult><EncodingType>url</EncodingType><Contents><Key>d/a+%2B</Key></Contents><CommonPrefixes><Prefix>d/../</Prefix></CommonPrefixes></ListBucketResult>`)
	f.Add(`<EnumerationResults><Blobs><Blob><Name Encoded="true">d/%EF%BF%BF</Name><Metadata><hdi_isfolder>true</hdi_isfolder></Metadata></Blob></Blobs></EnumerationResults>`)
	f.Add(`{"items": [{"name": "elsewhere", "size": "1"}], "prefixes": ["d/e/"]}`)
	var reply atomic.Value
	store := open(f, serve(f, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply.Load()) }),
		"fs.s3a.retry.limit", "0", "fs.gs.http.max.retry", "0", "fs.azure.io.retry.max.retries", "0")
	f.Fuzz(func(t *testing.T, text string) {
		reply.Store(text)
		for _, root := range []string{"s3a://bucket", "gs://bucket", azureRoot} {
			entries, _ := store.List(t.Context(), root+"/d")
			for _, entry := range entries {
				if !strings.HasPrefix(entry.Path.Join().Name, "/d/") {
					t.Errorf("%s is listed in /d", entry.Path)
				}
			}
		}
	})
}

// Readers take an error that matches an EOF for the end of their data.
func TestDroppedConnectionIsNoEndOfFile(t *testing.T) {
	file, err := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, "0123456789")
	})).Open(t.Context(), "s3a://bucket/f")
	if err != nil {
		t.Fatal(err)
	}
	_, err = file.Read(make([]byte, 2))
	if says(t, err, "tried 2 times"); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("%v matches an EOF", err)
	}
}
