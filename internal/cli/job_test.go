package cli_test

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

var applicationID = regexp.MustCompile(`application_\d+_\d+`)

// expectNoTrace checks that a job that failed has left no output under /work
// and no application.
func (sh *shell) expectNoTrace(servers int) {
	sh.Helper()
	if listing := sh.ok("fs", "-ls", "-R", "/work"); listing != "" {
		sh.Errorf("partial output:\n%s", listing)
	}
	sh.eventually("no application runs", func() bool { return strings.Contains(sh.ok("app", "-list"), "):0\n") })
	sh.awaitProcesses(servers)
}

func TestBadInput(t *testing.T) {
	sh := newCluster(t, "--workers", "2")
	sh.ok("fs", "-mkdir", "/work", "/taken")
	sh.put("/good.csv", "order_id,item,amount\n1,tea,15\n")
	sh.put("/bad.csv", "order_id,item,amount\n1,tea,15\n2,tea,many\n")
	sh.put("/taken/kept", "earlier work")

	sh.fails(words("example item-revenue /missing.csv /work/out"), "/missing.csv")
	sh.fails(words("example item-revenue /good.csv /taken"), "exists")
	sh.contains(sh.ok("fs", "-cat", "/taken/*"), "earlier work")
	sh.fails(words("example item-revenue /bad.csv /work/out"), "/bad.csv", "line 3, byte 36", "amount", `"many"`)
	sh.fails(words("example nonesuch"), `no example "nonesuch"`)
	sh.expectNoTrace(3)

	sh.ok("down")
	for _, command := range []string{"fs -ls /", "app -list", "dfsadmin -report", "example item-revenue /good.csv /work/out"} {
		if r := sh.fails(words(command), "howdah up"); strings.Count(r.stderr, "\n") != 1 {
			t.Errorf("%s on a stopped cluster said more than one line:\n%s", command, r.stderr)
		}
	}
}

// useOwnJobCache keeps built jobs out of the user's cache, but builds on what Go has compiled already.
func (sh *shell) useOwnJobCache() {
	output, err := exec.Command("go", "env", "GOCACHE", "CGO_ENABLED").Output()
	sh.must(err)
	goCache, cgo, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	sh.env = append(sh.env, "XDG_CACHE_HOME="+sh.path("cache"), "GOCACHE="+goCache, "CGO_ENABLED="+cgo)
}

func TestRun(t *testing.T) {
	sh := newCluster(t, "--workers", "2")
	sh.useOwnJobCache()
	run := func(in string) []string { return []string{"run", "./testdata/faulty", in, "/work/out"} }
	sh.ok("fs", "-mkdir", "/work")

	sh.put("/panic", "fine\npanic\n")
	sh.fails(run("/panic"), "the user's own bug", "main.obey")
	sh.expectNoTrace(3)

	sh.put("/hang", "hang "+sh.path("mark")+"\n")
	for name, stop := range map[string]func(driver *os.Process, id string){
		"Ctrl-C":    func(driver *os.Process, _ string) { sh.must(driver.Signal(os.Interrupt)) },
		"app -kill": func(_ *os.Process, id string) { sh.contains(sh.ok("app", "-kill", id), "Killing application "+id) },
	} {
		driver := sh.command(run("/hang")...)
		sh.must(driver.Start())
		sh.eventually("a task runs", func() bool { return os.Remove(sh.path("mark")) == nil })
		id := applicationID.FindString(sh.ok("app", "-list"))
		stop(driver.Process, id)
		if r := sh.finish(driver); r.code <= 0 {
			t.Errorf("after %s: %+v", name, r)
		}
		sh.contains(sh.ok("app", "-status", id), "\tFinal-State : KILLED\n")
		sh.contains(sh.ok("app", "-kill", id), "has already finished")
		sh.expectNoTrace(3)
	}

	sh.put("/fine", "fine\n")
	sh.ok(run("/fine")...)
	sh.contains(sh.ok("fs", "-cat", "/work/out/part-*"), "FINE\n")
}

func TestRunRefusesWhatItCannotRun(t *testing.T) {
	sh := newShell(t)
	sh.useOwnJobCache()
	sh.must(os.WriteFile(sh.path("script"), []byte("#!/bin/sh\n"), 0o700))
	sh.fails([]string{"run", sh.path("script")}, "is not a Go program")
	sh.fails(words("run ./missing"), "no such file")

	// Relabelling a binary saves compiling the standard library for another system.
	program, err := os.ReadFile(howdah)
	sh.must(err)
	other := strings.Repeat("x", len(runtime.GOOS))
	sh.must(os.WriteFile(sh.path("foreign"), bytes.ReplaceAll(program, []byte("GOOS="+runtime.GOOS), []byte("GOOS="+other)), 0o700))
	sh.fails([]string{"run", sh.path("foreign")}, "was built for "+other+"/", "GOOS="+runtime.GOOS)

	sh.must(os.WriteFile(sh.path("broken.go"), []byte("package main\nfunc main() { oops() }\n"), 0o600))
	sh.fails([]string{"run", sh.path("broken.go")}, "undefined: oops")

	sh.fails(words("run --local ./testdata/unshared"), "main.go:22: the driver sets Prefix", "main.go:16")
}

func TestAppAnswersAsApachesDoes(t *testing.T) {
	sh := newCluster(t, "--workers", "1")
	sh.contains(sh.ok("app", "-list", "-appTypes", "spark"),
		"Total number of applications (application-types: [SPARK], states: [SUBMITTED, ACCEPTED, RUNNING] and tags: []):0\n"+
			"                Application-Id\t    Application-Name\t")
	for command, phrase := range map[string]string{
		"app -status application_1_0001": "Application with id 'application_1_0001' doesn't exist in RM or Timeline Server.\n",
		"app -kill application_1_0001":   "Application with id 'application_1_0001' doesn't exist in RM.\n",
		"app -list -appStates BUSY":      "The application state BUSY is invalid.\n",
		"app -launch x":                  "not built",
	} {
		if r := sh.fails(words(command), phrase); r.code != 255 {
			t.Errorf("%s exited with %d", command, r.code)
		}
	}
}
