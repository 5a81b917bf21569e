package workerpb

import "fmt"

// Follows reports whether a leader's term can come after, or be, one that a
// worker has seen. It cannot if the leader has been deposed, or if its log has
// gone backwards by any means but a restore.
func (t *Term) Follows(seen *Term) bool {
	switch {
	case seen == nil || t.Origin > seen.Number:
		return true
	case t.Origin != seen.Origin:
		return false
	case t.Number == seen.Number:
		return t.Start == seen.Start
	}
	return t.Number > seen.Number && t.Start > seen.Index
}

const termFormat = "term %d from %d since %d"

// Stamp is how a term goes with each of a leader's calls, as the caller's context.
func (t *Term) Stamp() string { return fmt.Sprintf(termFormat, t.Number, t.Start, t.Origin) }

// ParseStamp returns the term of a Stamp, or nil.
func ParseStamp(stamp string) *Term {
	t := &Term{}
	if _, err := fmt.Sscanf(stamp, termFormat, &t.Number, &t.Start, &t.Origin); err != nil {
		return nil
	}
	t.Index = t.Start
	return t
}
