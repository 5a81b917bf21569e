package jobcheck

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const template = `package main
import ("encoding/json"; "flag"; "math/rand"; "os"; "regexp"; "sync"; "sync/atomic"; "time"; "` + jobPackage + `")
%s
func main() {
	%s
	plan := job.Define(func(in string) job.Dataset[string] {
		%s
		return job.ReadLines(in).Filter(func(line string) bool {
			%s
			return true
		})
	})
	job.Main(func(ctx context.Context, args []string) error {
		%s
		return plan(args[0]).Write(ctx, job.TSV(args[1]))
	})
}`

func TestCheck(t *testing.T) {
	const config = "type config struct{ A, B int }; var c config\n"
	for name, c := range map[string]struct{ top, main, plan, task, driver, want string }{
		"assigned":                 {top: "var n int", task: "_ = n", driver: "n = 5", want: "main.go:14: the driver sets n, which tasks use at"},
		"read by the plan":         {top: "var n int", plan: "m := n", driver: "n++", want: "driver sets n,"},
		"through functions":        {top: "var n int; func set() { n = 1 }; func get() int { return n }", task: "get()", driver: "defer set()", want: "driver sets n,"},
		"a map":                    {top: "var m = map[string]bool{}", task: "_ = m[line]", driver: "m[args[2]] = true", want: "driver sets m,"},
		"an index":                 {top: config + "var all []config; var i int", task: "_ = all[i].A", driver: "i = 1", want: "driver sets i,"},
		"a flag":                   {top: `var n = flag.Int("n", 0, "")`, task: "_ = *n", driver: "*n = 2", want: "driver sets n,"},
		"a field":                  {top: config, task: "_ = c.A", driver: "c.A = 1", want: "driver sets c.A,"},
		"decoded":                  {top: config, task: "_ = c.A", driver: "json.Unmarshal(nil, &c)", want: "driver sets c,"},
		"by a method":              {top: config + "func (c *config) load() { fill(c) }; func fill(c *config) { c.A = 1 }", task: "_ = c.A", driver: "c.load()", want: "driver sets c,"},
		"by an interface":          {top: "var n int; type k struct{}; func (k) Keep() { _ = n }; var i interface{ Keep() } = k{}", task: "i.Keep()", driver: "n = 1", want: "driver sets n,"},
		"in a function value":      {top: "var n int; var f = build(); func build() func() { return func() { _ = n } }", task: "f()", driver: "n = 1", want: "driver sets n,"},
		"generic":                  {top: "var n int; func get[T any]() int { return n }", task: "get[int]()", driver: "n = 1", want: "driver sets n,"},
		"a local of main":          {main: "var n int", task: "_ = n", driver: "n = 1", want: "driver sets n,"},
		"counted by tasks":         {top: "var n int", task: "n++", driver: "println(n)", want: "a task sets n,"},
		"counted atomically":       {top: "var n atomic.Int64", task: "n.Add(1)", driver: "n.Load()", want: "a task sets n,"},
		"the environment":          {top: `var s = os.Getenv("S")`, task: "_ = s", want: "os.Getenv"},
		"the environment, in main": {top: "var s string", main: `s = os.Getenv("S")`, task: "_ = s", want: "os.Getenv"},
		"the clock in a plan":      {plan: "since := time.Now().Add(-time.Hour)", want: "time.Now"},
		"a salt":                   {top: "var salt = rand.Int()", task: "_ = salt", want: "rand.Int"},

		"set before Main":       {top: "var n int; func init() { n = 1 }", main: `flag.IntVar(&n, "n", 0, "")`, task: "_ = n", driver: "println(n)"},
		"set by an initialiser": {top: "var n int; var m = build(); func build() int { n = 1; return 2 }", task: "_ = n", driver: "println(m)"},
		"the driver's own":      {top: `var n int; var s = os.Getenv("S"); var t = time.Now()`, task: "n := 1; n++", driver: "n = 1; println(s, t)"},
		"another field":         {top: config, task: "_ = c.A", driver: "c.B = 1"},
		"only read":             {top: config + "func (c *config) sum() int { return c.A + c.B }; func (c config) with() { c.A = 1 }", task: "c.sum()", driver: "c.sum(); c.with(); json.Marshal(&c)"},
		"filled on demand":      {top: "var n int; var once sync.Once; func get() int { once.Do(func() { n = 1 }); return n }", task: "get()", driver: "get()"},
		"others' methods":       {top: `var r = regexp.MustCompile(""); var t time.Time; var k = job.Counter("k")`, task: "r.MatchString(line); t.Add(1); k.Add(nil, 1)", driver: "r.String(); t.Add(2); k.Value()"},
		"a task's own":          {plan: "n := 0", task: "n++; time.Now(); rand.Int()"},
		"waived":                {top: "var n int", task: "_ = n", driver: "n = 5 " + waiver},
	} {
		t.Run(name, func(t *testing.T) {
			file, p := filepath.Join(t.TempDir(), "main.go"), newProgram()
			if err := os.WriteFile(file, fmt.Appendf(nil, template, c.top, c.main, c.plan, c.task, c.driver), 0o600); err != nil {
				t.Fatal(err)
			}
			if err := p.add("main", file); err != nil {
				t.Fatal(err)
			}
			if err := p.check(); (err != nil) != (c.want != "") || !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
