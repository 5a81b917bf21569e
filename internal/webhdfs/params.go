package webhdfs

import (
	"cmp"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/howdah-dev/howdah/hdfs"
)

// unset is the value of a number that was not given.
const unset = -1

// params is a request's query, with names in lower case. As in Apache, a
// malformed value is refused whether or not the operation reads it.
type params struct {
	url.Values
	op string // in upper case

	allUsers, createParent, noRedirect, overwrite, recursive bool
	data                                                     bool // the second step of a transfer, at a master

	offset, length, newLength    int64
	blockSize, replication       int64 // zero if not given
	permission, unmasked         int64
	accessTime, modificationTime int64
	nameQuota, spaceQuota        int64
	diffIndex                    int64

	createFlags, renameOptions, xattrFlags, encoding []string // in upper case
}

func parseParams(query string) (params, error) {
	// Go refuses a bare semicolon, which to WebHDFS is an ordinary character.
	given, err := url.ParseQuery(strings.ReplaceAll(query, ";", "%3B"))
	if err != nil {
		return params{}, illegalArgument("Invalid query: %v", err)
	}
	q := &parser{values: url.Values{}}
	for name, values := range given {
		name = strings.ToLower(name)
		q.values[name] = append(q.values[name], values...)
	}
	q.number("buffersize", 10, unset, 1, math.MaxInt32) // checked, but ours are larger
	p := params{
		Values: q.values,
		op:     strings.ToUpper(q.values.Get("op")),

		allUsers:     q.boolean("allusers", false),
		createParent: q.boolean("createparent", true),
		noRedirect:   q.boolean("noredirect", false),
		overwrite:    q.boolean("overwrite", false),
		recursive:    q.boolean("recursive", false),
		data:         q.boolean("data", false),

		offset:           q.number("offset", 10, 0, 0, math.MaxInt64),
		length:           q.number("length", 10, math.MaxInt64, 0, math.MaxInt64),
		newLength:        q.number("newlength", 10, unset, 0, math.MaxInt64),
		blockSize:        q.number("blocksize", 10, 0, 1, math.MaxInt64),
		replication:      q.number("replication", 10, 0, 1, math.MaxInt16),
		permission:       q.number("permission", 8, unset, 0, 0o1777),
		unmasked:         q.number("unmaskedpermission", 8, unset, 0, 0o1777),
		accessTime:       q.number("accesstime", 10, unset, unset, math.MaxInt64),
		modificationTime: q.number("modificationtime", 10, unset, unset, math.MaxInt64),
		nameQuota:        q.number("namespacequota", 10, hdfs.KeepQuota, hdfs.NoQuota, math.MaxInt64),
		spaceQuota:       q.number("storagespacequota", 10, hdfs.KeepQuota, hdfs.NoQuota, math.MaxInt64),
		diffIndex:        q.number("snapshotdiffindex", 10, unset, unset, math.MaxInt32),

		createFlags: q.words("createflag", "CREATE", "OVERWRITE", "APPEND", "SYNC_BLOCK", "LAZY_PERSIST", "NEW_BLOCK",
			"NO_LOCAL_WRITE", "SHOULD_REPLICATE", "IGNORE_CLIENT_LOCALITY", "NO_LOCAL_RACK"),
		renameOptions: q.words("renameoptions", "NONE", "OVERWRITE", "TO_TRASH"),
		xattrFlags:    q.words("flag", "CREATE", "REPLACE"),
		encoding:      q.words("encoding", "TEXT", "HEX", "BASE64"),
	}
	return p, q.err
}

// optional returns nil for a parameter that is missing or empty.
func (p *params) optional(name string) *string {
	if value := p.Get(name); value != "" {
		return &value
	}
	return nil
}

// A parser keeps the first error, so that its caller need look only once.
type parser struct {
	values url.Values
	err    error
}

func (q *parser) refuse(name, format string, args ...any) {
	q.err = cmp.Or(q.err, invalidParameter(name, format, args...))
}

func (q *parser) boolean(name string, fallback bool) bool {
	text := q.values.Get(name)
	if !q.values.Has(name) {
		return fallback
	}
	if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
		q.refuse(name, "%q is neither true nor false", text)
	}
	return strings.EqualFold(text, "true")
}

func (q *parser) number(name string, base int, fallback, least, most int64) int64 {
	text := q.values.Get(name)
	if !q.values.Has(name) || text == "null" {
		q.values.Del(name)
		return fallback
	}
	n, err := strconv.ParseInt(text, base, 64)
	if err != nil || n < least || n > most {
		q.refuse(name, "%q is not a number from %s to %s in base %d", text, strconv.FormatInt(least, base), strconv.FormatInt(most, base), base)
	}
	return n
}

func (q *parser) words(name string, allowed ...string) (words []string) {
	if q.values.Get(name) == "" {
		return nil
	}
	for word := range strings.SplitSeq(q.values.Get(name), ",") {
		if word = strings.ToUpper(strings.TrimSpace(word)); !slices.Contains(allowed, word) {
			q.refuse(name, "%q is not one of %s", word, strings.Join(allowed, ", "))
		}
		words = append(words, word)
	}
	return words
}
