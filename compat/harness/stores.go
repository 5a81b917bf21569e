package harness

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/wait"
)

const (
	seaweedPackage = "seaweedfs=4.18"
	azuritePackage = "azurite@3.37.0"
	fakeGCSPackage = "github.com/fsouza/fake-gcs-server@v1.56.1"

	// Bucket is the one that every [ObjectStore] has.
	Bucket = "bucket"
	// AzureAccount is the account that holds it in Azurite.
	AzureAccount = "account"

	storePatience = 5 * time.Minute
)

// NoMetadata are the variables that keep the vendors' libraries from asking a cloud's
// metadata service for credentials, and from reading the user's own.
var NoMetadata = map[string]string{
	"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	"GOOGLE_APPLICATION_CREDENTIALS": os.DevNull, "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
}

// An ObjectStore is a real server on loopback, with one empty bucket.
type ObjectStore struct {
	URI      string            // of the bucket, with no final slash
	Endpoint string            // http://host:port
	Settings map[string]string // its endpoint and keys

	server *Cluster
}

// Stop ends the server and deletes its data.
func (s *ObjectStore) Stop() error { return s.server.Stop() }

// Flags returns the settings as -D flags.
func (s *ObjectStore) Flags() (flags []string) {
	for _, key := range slices.Sorted(maps.Keys(s.Settings)) {
		flags = append(flags, "-D", key+"="+s.Settings[key])
	}
	return flags
}

// startStore runs the command that prepare returns, and then calls ready until it succeeds.
// It sets [NoMetadata] in this process, and so in all that it starts.
func startStore(ctx context.Context, ports int, prepare func(s *ObjectStore, dir string, ports []string) *exec.Cmd, ready func(*ObjectStore) error) (_ *ObjectStore, err error) {
	for name, value := range NoMetadata {
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	free, err := freeAddresses(ports)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "store-")
	if err != nil {
		return nil, err
	}
	guard, err := startGuard(`trap '' TERM; kill -TERM 0; rm -rf "$1"; kill -KILL 0`, dir)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	s := &ObjectStore{Endpoint: "http://" + free[0], server: &Cluster{Dir: dir, guard: guard}}
	for i, address := range free {
		_, free[i], _ = net.SplitHostPort(address)
	}
	command := prepare(s, dir, free)
	command.Dir = dir
	if err := s.server.startDaemon(command, filepath.Join(dir, "log")); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	for {
		if err = ready(s); err == nil {
			return s, nil
		}
		if stopped := errors.Join(s.server.crashed(), wait.Sleep(ctx, 200*time.Millisecond)); stopped != nil {
			return nil, errors.Join(fmt.Errorf("start %s: %w", command.Path, err), stopped, s.Stop())
		}
	}
}

func call(ctx context.Context, method, url, body string, header http.Header) error {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	maps.Copy(request.Header, header)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if text, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s %s: %s: %s", method, url, response.Status, text)
	}
	return nil
}

// seaweed returns the weed on PATH, or else installs conda-forge's.
func seaweed(ctx context.Context) (string, error) {
	if program, err := exec.LookPath("weed"); err == nil {
		return program, nil
	}
	dir, err := Cached("seaweedfs", []byte(seaweedPackage), func(dir string) error {
		if err := need("micromamba", "micromamba, or SeaweedFS's weed"); err != nil {
			return err
		}
		return run(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", filepath.Join(dir, "env"), "--channel", "conda-forge", seaweedPackage)
	})
	return filepath.Join(dir, "env", "bin", "weed"), err
}

// StartS3 starts SeaweedFS, which checks signatures.
func StartS3(ctx context.Context) (*ObjectStore, error) {
	program, err := seaweed(ctx)
	if err != nil {
		return nil, err
	}
	const id, secret = "a-test-key", "s3-secret-of-a-test"
	var filer string
	return startStore(ctx, 8, func(s *ObjectStore, dir string, ports []string) *exec.Cmd {
		s.URI, filer = "s3a://"+Bucket, "http://127.0.0.1:"+ports[2]
		s.Settings = map[string]string{
			conf.S3Endpoint.Name: s.Endpoint, conf.S3Region.Name: "us-east-1", conf.S3PathStyle.Name: "true", conf.S3AccessKey.Name: id, conf.S3SecretKey.Name: secret,
		}
		args := []string{
			"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.port.iceberg=0", "-master.telemetry=false", "-master.peers=none",
			"-master.volumeSizeLimitMB=1024", "-volume.max=100", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0",
			"-filer.localSocket=" + filepath.Join(dir, "filer.sock"), "-s3.localSocket=" + filepath.Join(dir, "s3.sock"),
		}
		for i, service := range []string{"s3", "filer", "master", "volume"} {
			args = append(args, "-"+service+".port="+ports[2*i], "-"+service+".port.grpc="+ports[2*i+1])
		}
		command := exec.Command(program, args...)
		command.Env = append(os.Environ(), "AWS_ACCESS_KEY_ID="+id, "AWS_SECRET_ACCESS_KEY="+secret)
		return command
	}, func(s *ObjectStore) error {
		if err := call(ctx, http.MethodGet, s.Endpoint+"/healthz", "", nil); err != nil {
			return err
		}
		return call(ctx, http.MethodPost, filer+"/buckets/"+Bucket+"/", "", nil)
	})
}

//go:embed s3a.xml
var s3aPOM []byte

// InstallS3A installs hadoop-aws, which is some 700 MB, and returns its part of a class path.
func InstallS3A(ctx context.Context) (string, error) {
	dir, err := installJars(ctx, "s3a", s3aPOM)
	return filepath.Join(dir, "*"), err
}

func installAzurite(ctx context.Context) (string, error) {
	return Cached("azurite", []byte(azuritePackage), func(dir string) error {
		if err := need("npm", "Node.js 20 or later, with npm"); err != nil {
			return err
		}
		return run(ctx, "npm", "install", "--prefix", dir, "--no-audit", "--no-fund", "--ignore-scripts", azuritePackage)
	})
}

// StartAzure starts Azurite, which checks signatures.
func StartAzure(ctx context.Context) (*ObjectStore, error) {
	installed, err := installAzurite(ctx)
	if err != nil {
		return nil, err
	}
	key, host := []byte("azure-secret-of-a-test"), AzureAccount+".dfs.core.windows.net"
	return startStore(ctx, 1, func(s *ObjectStore, _ string, ports []string) *exec.Cmd {
		encoded := base64.StdEncoding.EncodeToString(key)
		s.URI, s.Settings = "abfs://"+Bucket+"@"+host, map[string]string{conf.AzureEndpoint.Name: s.Endpoint, conf.AzureKey.Name + "." + host: encoded}
		command := exec.Command(filepath.Join(installed, "node_modules", ".bin", "azurite-blob"),
			"--blobHost", "127.0.0.1", "--blobPort", ports[0], "--inMemoryPersistence", "--disableTelemetry", "--silent")
		command.Env = append(os.Environ(), "AZURITE_ACCOUNTS="+AzureAccount+":"+encoded)
		return command
	}, func(s *ObjectStore) error {
		const version, path = "2021-12-02", "/" + AzureAccount + "/" + Bucket
		mac, now := hmac.New(sha256.New, key), time.Now().UTC().Format(http.TimeFormat)
		fmt.Fprintf(mac, "PUT%sx-ms-date:%s\nx-ms-version:%s\n/%s%s\nrestype:container", strings.Repeat("\n", 12), now, version, AzureAccount, path)
		return call(ctx, http.MethodPut, s.Endpoint+path+"?restype=container", "", http.Header{
			"X-Ms-Date": {now}, "X-Ms-Version": {version}, "Authorization": {"SharedKey " + AzureAccount + ":" + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
		})
	})
}

func installFakeGCS(ctx context.Context) (string, error) {
	return Cached("fake-gcs", []byte(fakeGCSPackage+runtime.GOARCH), func(dir string) error {
		install := exec.CommandContext(ctx, "go", "install", fakeGCSPackage)
		install.Env = append(os.Environ(), "GOBIN="+dir)
		_, err := Output(install)
		return err
	})
}

// StartGCS starts fake-gcs-server, an emulator of Cloud Storage that asks for no credentials.
func StartGCS(ctx context.Context) (*ObjectStore, error) {
	installed, err := installFakeGCS(ctx)
	if err != nil {
		return nil, err
	}
	return startStore(ctx, 1, func(s *ObjectStore, _ string, ports []string) *exec.Cmd {
		s.URI, s.Settings = "gs://"+Bucket, map[string]string{conf.GCSEndpoint.Name: s.Endpoint, conf.GCSAuth.Name: "UNAUTHENTICATED"}
		return exec.Command(filepath.Join(installed, "fake-gcs-server"), "-scheme", "http", "-host", "127.0.0.1", "-port", ports[0], "-backend", "memory", "-log-level", "error")
	}, func(s *ObjectStore) error {
		return call(ctx, http.MethodPost, s.Endpoint+"/storage/v1/b", `{"name": "`+Bucket+`"}`, nil)
	})
}
