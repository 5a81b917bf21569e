package jars

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newHome gives the test a home folder with these files.
func newHome(t *testing.T, files map[string]string) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", "")
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o644))
	}
}

// setOf makes jars that each hold their own name.
func setOf(names ...string) Set {
	set := Set{Name: "test"}
	for _, name := range names {
		set.Jars = append(set.Jars, Jar{"org/" + name, fmt.Sprintf("%x", sha256.Sum256([]byte(name)))})
	}
	return set
}

func startMirror(t *testing.T, serve http.HandlerFunc) string {
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	return server.URL
}

func TestFetchFollowsMavensSettings(t *testing.T) {
	mirror := startMirror(t, func(w http.ResponseWriter, r *http.Request) {
		name, ok := strings.CutPrefix(r.URL.Path, "/maven/org/")
		if user, password, _ := r.BasicAuth(); !ok || user != "ann" || password != "p@ss" || name == "local.jar" {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, name)
	})
	t.Setenv("MIRROR_PASSWORD", "p@ss")
	newHome(t, map[string]string{
		".m2/settings.xml": `<settings><localRepository>${user.home}/repo</localRepository>
			<mirrors>
				<mirror><id>no</id><mirrorOf>*,!central</mirrorOf><url>` + mirror + `/no</url></mirror>
				<mirror><id>wide</id><mirrorOf>*</mirrorOf><url>` + mirror + `/wide</url></mirror>
				<mirror><id>ours</id><mirrorOf>central</mirrorOf><url>` + mirror + `/maven/</url></mirror>
			</mirrors>
			<servers><server><id>ours</id><username>ann</username><password>${env.MIRROR_PASSWORD}</password></server></servers>
		</settings>`,
		"repo/org/local.jar":  "local.jar",
		"repo/org/spoilt.jar": "something longer than the jar",
	})
	repository, err := FindRepository("")
	check(t, err)
	names := []string{"local.jar", "spoilt.jar", "remote.jar"}
	dir, err := setOf(names...).Fetch(t.Context(), repository)
	check(t, err)
	for _, name := range names {
		if text, err := os.ReadFile(filepath.Join(dir, name)); string(text) != name {
			t.Errorf("%s holds %q, %v", name, text, err)
		}
	}
}

func TestFetchGoesThroughMavensProxy(t *testing.T) {
	mirror := startMirror(t, http.NotFound)
	proxy := startMirror(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, strings.TrimPrefix(r.RequestURI, mirror+"/org/"))
	})
	host, port, _ := strings.Cut(strings.TrimPrefix(proxy, "http://"), ":")
	newHome(t, map[string]string{".m2/settings.xml": "<settings><proxies><proxy><host>" + host + "</host><port>" + port + "</port></proxy></proxies></settings>"})
	repository, err := FindRepository(mirror)
	check(t, err)
	_, err = setOf("a.jar").Fetch(t.Context(), repository)
	check(t, err)
}

func TestAWrongJarInstallsNothing(t *testing.T) {
	newHome(t, nil)
	mirror := startMirror(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "a.jar") })
	repository, err := FindRepository(strings.Replace(mirror, "://", "://ann:hidden@", 1))
	check(t, err)
	set := setOf("a.jar", "b.jar")
	_, err = set.Fetch(t.Context(), repository)
	if err == nil || !strings.Contains(err.Error(), "b.jar is not the jar that was released") || strings.Contains(err.Error(), "hidden") {
		t.Errorf("got %v", err)
	}
	dir, err := set.Dir()
	check(t, err)
	if left, err := os.ReadDir(filepath.Dir(dir)); len(left) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the cache holds %v, %v", left, err)
	}
}
