package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/howdah-dev/howdah/internal/yarn"
)

var small = Kind{Size: yarn.Resource{MemoryMB: 1024, Cores: 1}}

func attempt(n int) yarn.AttemptID {
	return yarn.AttemptID{Application: yarn.ApplicationID{Cluster: 1, Serial: int32(n)}, Number: 1}
}

// cluster has hosts a and b on /r1 and c on /r2, with room for two small
// containers each, and attempts 1 and 2.
func cluster() *Scheduler {
	s := New()
	for i, host := range []string{"a", "b", "c"} {
		s.AddNode(Node{ID: yarn.NodeID{Host: host}, Rack: fmt.Sprint("/r", 1+i/2), Capacity: yarn.Resource{MemoryMB: 2048, Cores: 2}})
	}
	s.AddAttempt(attempt(1), false)
	s.AddAttempt(attempt(2), false)
	return s
}

func ask(t testing.TB, s *Scheduler, app int, asks ...Ask) {
	t.Helper()
	if err := s.Ask(attempt(app), asks, nil, nil); err != nil {
		t.Fatal(err)
	}
}

func hosts(grants []Grant) (out string) {
	for _, g := range grants {
		out += g.Node.Host
	}
	return out
}

func TestPlacement(t *testing.T) {
	for _, test := range []struct {
		name    string
		asks    []Ask
		exclude []string
		want    string
		why     string
	}{
		{name: "spreads", asks: []Ask{{small, "*", 4, true}}, want: "abca"},
		{name: "a host alone asks for nothing", asks: []Ask{{small, "c", 1, true}}},
		{name: "host, then rack, then anywhere", want: "bbaac",
			asks: []Ask{{small, "b", 5, true}, {small, "/r1", 5, true}, {small, "*", 5, true}}},
		{name: "preferences count down", want: "cab",
			asks: []Ask{{small, "c", 1, true}, {small, "*", 3, true}}},
		{name: "unknown host", asks: []Ask{{small, "z", 1, true}, {small, "*", 1, true}}, want: "a"},
		{name: "strict host", want: "bb", why: "ruled out",
			asks: []Ask{{small, "b", 3, true}, {small, "/r1", 3, false}, {small, "*", 3, false}}},
		{name: "strict rack", want: "cc", why: "ruled out",
			asks: []Ask{{small, "/r2", 3, true}, {small, "*", 3, false}}},
		{name: "excluded", asks: []Ask{{small, "*", 3, true}}, exclude: []string{"a", "/r2"}, want: "bb", why: "ruled out"},
		{name: "a count replaces", asks: []Ask{{small, "*", 3, true}, {small, "*", 1, true}}, want: "a"},
		{name: "full", asks: []Ask{{small, "*", 7, true}}, want: "abcabc", why: "no worker has 1024 MB and 1 core free"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := cluster()
			if err := s.Ask(attempt(1), test.asks, test.exclude, nil); err != nil {
				t.Fatal(err)
			}
			if got := hosts(s.Place()); got != test.want {
				t.Errorf("placed on %q, want %q", got, test.want)
			}
			if why := s.Why(attempt(1)); !strings.Contains(why, test.why) || (why == "") != (test.why == "") {
				t.Errorf("waits because %q, want %q", why, test.why)
			}
		})
	}
}

func TestFreedRoomGoesToTheSmallerShare(t *testing.T) {
	s := cluster()
	ask(t, s, 1, Ask{small, "*", 100, true})
	first := s.Place()
	ask(t, s, 2, Ask{small, "*", 100, true})
	for _, g := range first {
		s.Free(g.Attempt, g.Node, g.Kind.Size)
		s.Place()
	}
	if one, two := s.Usage(attempt(1)), s.Usage(attempt(2)); one != two || one.Cores != 3 {
		t.Errorf("they hold %v and %v, want half each", one, two)
	}
}

func TestUrgentFirst(t *testing.T) {
	s := cluster()
	later := Kind{Priority: 20, Size: small.Size}
	ask(t, s, 1, Ask{later, "*", 6, true}, Ask{small, "*", 1, true})
	if grants := s.Place(); grants[0].Kind != small || grants[1].Kind != later {
		t.Errorf("granted %v", grants)
	}
}

func TestCheck(t *testing.T) {
	huge := yarn.Resource{MemoryMB: 4096, Cores: 1}
	if err := New().Check(huge, true); err != nil {
		t.Errorf("with no nodes: %v", err)
	}
	s := cluster()
	if err := s.Check(huge, false); err == nil || !strings.Contains(err.Error(), "the largest offers 2048 MB and 2 cores") {
		t.Errorf("too large: %v", err)
	}
	if err := s.Check(small.Size, true); err == nil || !strings.Contains(err.Error(), "only for the cluster's owner") {
		t.Errorf("guest: %v", err)
	}
}

func TestRowsAreBounded(t *testing.T) {
	s := cluster()
	asks := slices.Repeat([]Ask{{small, "*", 1, true}}, MaxRows+1)
	if err := s.Ask(attempt(1), asks, nil, nil); err == nil || len(s.Place()) > 0 {
		t.Errorf("error %v; want a refusal that changes nothing", err)
	}
}

// The package's promises hold after any history, as judged by brute force.
func TestPromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := New()
		var nodes []Node
		var held []Grant
		wanted := map[Grant]int{}
		used := map[yarn.NodeID]yarn.Resource{}
		guest := func(id yarn.AttemptID) bool { return id == attempt(0) }
		for i := range 3 {
			s.AddAttempt(attempt(i), guest(attempt(i)))
		}
		size := func(t *rapid.T, most int64) yarn.Resource {
			return yarn.Resource{MemoryMB: rapid.Int64Range(1, most).Draw(t, "memory"), Cores: rapid.Int64Range(1, most).Draw(t, "cores")}
		}
		free := func(g Grant) {
			s.Free(g.Attempt, g.Node, g.Kind.Size)
			used[g.Node] = used[g.Node].Minus(g.Kind.Size)
		}
		joined := 0
		t.Repeat(map[string]func(*rapid.T){
			"join": func(t *rapid.T) {
				joined++
				n := Node{yarn.NodeID{Host: fmt.Sprint(joined % 5), Port: int32(joined)}, fmt.Sprint("/", joined%2), size(t, 8), joined%3 > 0}
				nodes = append(nodes, n)
				s.AddNode(n)
			},
			"leave": func(t *rapid.T) {
				if len(nodes) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(nodes)-1).Draw(t, "node")
				held = slices.DeleteFunc(held, func(g Grant) bool {
					if g.Node == nodes[i].ID {
						free(g)
					}
					return g.Node == nodes[i].ID
				})
				s.RemoveNode(nodes[i].ID)
				nodes = slices.Delete(nodes, i, i+1)
			},
			"ask": func(t *rapid.T) {
				key := Grant{Attempt: attempt(rapid.IntRange(0, 2).Draw(t, "app")), Kind: Kind{Size: size(t, 3)}}
				wanted[key] = rapid.IntRange(0, 5).Draw(t, "count")
				near := rapid.SampledFrom([]string{"0", "1", "/0", "nowhere"}).Draw(t, "location")
				if err := s.Ask(key.Attempt, []Ask{{key.Kind, near, 1, true}, {key.Kind, "*", wanted[key], true}}, nil, nil); err != nil {
					t.Fatal(err)
				}
			},
			"free": func(t *rapid.T) {
				if len(held) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(held)-1).Draw(t, "container")
				free(held[i])
				held = slices.Delete(held, i, i+1)
			},
			"": func(t *rapid.T) {
				for _, g := range s.Place() {
					held = append(held, g)
					used[g.Node] = used[g.Node].Plus(g.Kind.Size)
					wanted[Grant{Attempt: g.Attempt, Kind: g.Kind}]--
					if guest(g.Attempt) && !s.nodes[g.Node].SwitchesUser {
						t.Fatalf("a guest was placed on %v", g.Node)
					}
				}
				for _, n := range nodes {
					if !used[n.ID].FitsIn(n.Capacity) || used[n.ID] != s.NodeUsage(n.ID) {
						t.Fatalf("%v has %v in use", n, used[n.ID])
					}
				}
				for key, count := range wanted {
					if count < 0 || count > 0 && s.Why(key.Attempt) == "" {
						t.Fatalf("%v wants %d because %q", key, count, s.Why(key.Attempt))
					}
					for _, n := range nodes {
						if count > 0 && (n.SwitchesUser || !guest(key.Attempt)) && used[n.ID].Plus(key.Kind.Size).FitsIn(n.Capacity) {
							t.Fatalf("%v waits though it fits on %v", key, n)
						}
					}
				}
			},
		})
	})
}

// One operation frees a container of a full cluster and places another.
func BenchmarkTenThousandNodes(b *testing.B) {
	s := New()
	for i := range 10_000 {
		s.AddNode(Node{ID: yarn.NodeID{Host: fmt.Sprint(i)}, Rack: fmt.Sprint("/", i/40), Capacity: yarn.Resource{MemoryMB: 16384, Cores: 16}})
	}
	for i := range 2000 {
		s.AddAttempt(attempt(i), false)
		ask(b, s, i, Ask{small, "*", 1 << 30, true})
	}
	held := s.Place()
	for i := 0; b.Loop(); i = (i + 7919) % len(held) {
		s.Free(held[i].Attempt, held[i].Node, small.Size)
		held[i] = s.Place()[0]
	}
}
