package trust

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/consensus"
	"github.com/howdah-dev/howdah/internal/kv"
)

// The registry's rows, and its commands, are JSON:
//
//	"Ch"         charter
//	"Cm" name    record
const (
	charterKey   = "Ch"
	recordPrefix = "Cm"
)

// MachineID is the registry's place in the consensus log.
const MachineID consensus.MachineID = 7

// A charter is what the registry keeps about the cluster as a whole.
type charter struct {
	Version     int                  `json:"version"`
	Cluster     string               `json:"cluster"`
	Changes     uint64               `json:"changes"`     // how many commands have been applied
	Authorities []*authority         `json:"authorities"` // those still trusted, oldest first
	Invitations []invitation         `json:"invitations"`
	Settings    map[string]string    `json:"settings"`
	LastID      map[auth.Role]uint64 `json:"lastID"`
	// Revision is the number of the last change that altered the view.
	Revision uint64 `json:"revision"`
}

func (c charter) authority() *authority { return c.Authorities[len(c.Authorities)-1] }

// A record is what the registry keeps about one node.
type record struct {
	Member
	// Keys are the one that the node last showed, and any that it has been given since.
	Keys       [][]byte  `json:"keys"`
	Generation int       `json:"generation"` // of the certificate that it last showed
	Removed    time.Time `json:"removed,omitzero"`
}

func (r record) active() bool { return r.Removed.IsZero() }

func (r record) hasKey(key fingerprint) bool {
	return slices.ContainsFunc(r.Keys, func(known []byte) bool { return string(known) == string(key[:]) })
}

func nameOf(role auth.Role, id uint64) string { return fmt.Sprintf("%s-%d", role, id) }

// A command replaces the charter and some records. It is refused unless it
// follows the last, so a leader can decide on its copy in memory.
type command struct {
	Charter charter  `json:"charter"`
	Records []record `json:"records,omitempty"`
}

// Machine returns the state machine that keeps the registry's rows.
func Machine() consensus.Machine { return store{} }

type store struct{}

func (store) Apply(tx kv.Tx, data []byte) any {
	var c command
	stored, err := readCharter(tx)
	if err = cmp.Or(err, json.Unmarshal(data, &c)); err != nil {
		return err
	}
	if c.Charter.Changes != stored.Changes+1 {
		return errors.New("the cluster's members have changed meanwhile")
	}
	tx.Set([]byte(charterKey), must(json.Marshal(c.Charter)))
	for _, r := range c.Records {
		tx.Set([]byte(recordPrefix+r.Name), must(json.Marshal(r)))
	}
	return nil
}

// readCharter gives the zero value for a cluster that has none yet.
func readCharter(r kv.Reader) (c charter, err error) {
	if data, found := r.Get([]byte(charterKey)); found {
		err = json.Unmarshal(data, &c)
	}
	if c.Version > formatVersion {
		return c, fmt.Errorf("the list of the cluster's members has version %d and this Howdah reads up to %d; use a newer Howdah", c.Version, formatVersion)
	}
	return c, err
}

// state is the leader's copy of the rows.
type state struct {
	charter
	records map[string]record
}

func readState(r kv.Reader) (s *state, err error) {
	s = &state{records: map[string]record{}}
	if s.charter, err = readCharter(r); err != nil {
		return nil, err
	}
	for _, data := range kv.Prefix(r, []byte(recordPrefix)) {
		var row record
		if err := json.Unmarshal(data, &row); err != nil {
			return nil, err
		}
		s.records[row.Name] = row
	}
	return s, nil
}

// sorted returns the records with the masters first, each role by number.
func (s *state) sorted() []record {
	return slices.SortedFunc(maps.Values(s.records), func(a, b record) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.ID, b.ID))
	})
}

func (s *state) view() *View {
	v := &View{Cluster: s.Cluster, Revision: s.Revision, Settings: s.Settings}
	for _, a := range s.Authorities {
		v.Roots = append(v.Roots, a.Root)
	}
	for _, r := range s.sorted() {
		switch {
		case !r.active() && r.Removed.Before(s.Authorities[0].Made):
			// No authority that signed for it is trusted any more.
		case !r.active():
			v.ShutOut = append(v.ShutOut, r.Name)
		case r.Role == auth.Master:
			v.Masters = append(v.Masters, r.Member)
		}
	}
	return v
}
