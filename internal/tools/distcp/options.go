package distcp

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/howdah-dev/howdah/internal/tools"
)

// Usage is the command's help.
const Usage = `usage: howdah distcp [-D key=value]... [OPTION]... SOURCE... TARGET

  -update            Copy what is missing or differs, by size and checksum
  -overwrite         Copy everything, even what the target has
                     With either, a source folder's contents go into TARGET itself
  -delete            With either, delete what only the target has
  -diff FROM TO      With -update, copy what changed between two snapshots
  -p[rbugpcaxt]      Keep replication, block size, user, group, permissions,
                     checksum type, ACLs, extended attributes and times;
                     -p alone keeps all that both sides can hold
  -updateRoot        With -update or -overwrite, apply -p to TARGET itself too
  -m N               Run at most N tasks at once (20)
  -bandwidth MB      Let each task copy at most so many MB a second
  -blocksperchunk N  Split a file for HDFS into pieces of N blocks (4)
  -f FILE            Take the sources from the lines of a file
  -filters FILE      Leave out the paths that a line of a local file matches
  -atomic [-tmp DIR] Make TARGET appear whole or not at all
  -i                 Go on past files that cannot be read, and list them
  -skipcrccheck      Verify no checksum; -update then goes by size and time
  -v                 List each file that is copied or deleted
  -dryrun            Change nothing; list what cannot be read, and count the rest

A copy that was killed goes on from where it was when it is run again.
`

const (
	defaultTasks       = 20
	defaultChunkBlocks = 4
	allAttributes      = "rbugpaxt"
	// Every file is written with CRC32C, and none with erasure coding.
	idleAttributes = "ce"
)

// Options are a command line.
type Options struct {
	Sources    []string // patterns
	SourceList string   // or a file of them
	Target     string

	Update, Overwrite, Delete bool
	UpdateRoot                bool
	From, To                  string // snapshots
	Keep                      tools.Keep
	KeepAll                   bool // as far as can be, rather than fail
	Atomic                    bool
	Staging                   string // where -atomic works
	Filters                   string

	Tasks          int
	BytesPerSecond float64
	ChunkBlocks    int

	IgnoreFailures, SkipChecksums, Verbose, DryRun bool
}

// ErrHelp asks for [Usage].
var ErrHelp = errors.New("help was asked for")

// Parse reads Apache's options, which may stand anywhere among the paths.
func Parse(args []string) (o Options, err error) {
	o.Tasks, o.ChunkBlocks = defaultTasks, defaultChunkBlocks
	switches := map[string]*bool{
		"update": &o.Update, "overwrite": &o.Overwrite, "delete": &o.Delete, "updateRoot": &o.UpdateRoot, "atomic": &o.Atomic,
		"i": &o.IgnoreFailures, "skipcrccheck": &o.SkipChecksums, "v": &o.Verbose, "dryrun": &o.DryRun, "dry-run": &o.DryRun,
		// These change how Apache works, and not what comes of it.
		"append": new(bool), "direct": new(bool), "useiterator": new(bool),
	}
	var tasks, bandwidth, chunkBlocks, unused string
	valued := map[string][]*string{
		"f": {&o.SourceList}, "filters": {&o.Filters}, "tmp": {&o.Staging}, "diff": {&o.From, &o.To},
		"m": {&tasks}, "bandwidth": {&bandwidth}, "blocksperchunk": {&chunkBlocks},
		"strategy": {&unused}, "numListstatusThreads": {&unused}, "copybuffersize": {&unused},
	}
	var paths []string
	for len(args) > 0 {
		word, name := args[0], strings.TrimLeft(args[0], "-")
		switch args = args[1:]; {
		case word == "--":
			paths, args = append(paths, args...), nil
		case word == name:
			paths = append(paths, word)
		case name == "help" || name == "h":
			return o, ErrHelp
		case switches[name] != nil:
			*switches[name] = true
		case valued[name] != nil:
			for _, value := range valued[name] {
				if len(args) == 0 || args[0] == "" {
					return o, fmt.Errorf("%s lacks a value", word)
				}
				*value, args = args[0], args[1:]
			}
		case name == "p":
			o.Keep, o.KeepAll = allAttributes, true
		case strings.HasPrefix(name, "p") && strings.Trim(strings.ToLower(name), allAttributes+idleAttributes) == "":
			o.Keep += tools.Keep(strings.ToLower(name[1:])).Without(idleAttributes)
		case word == "-D" || word == "-conf" || word == "-fs" || strings.HasPrefix(word, "-D"):
			return o, fmt.Errorf("%s must come before distcp's own options", word)
		default:
			return o, fmt.Errorf("the option %s is not one that Howdah's distcp has", word)
		}
	}
	if len(paths) == 0 || (len(paths) == 1) != (o.SourceList != "") {
		return o, errors.New("give sources, or else -f FILE, and then a target")
	}
	o.Sources, o.Target = paths[:len(paths)-1], paths[len(paths)-1]
	return o, errors.Join(count("-m", tasks, &o.Tasks), count("-blocksperchunk", chunkBlocks, &o.ChunkBlocks), o.setBandwidth(bandwidth), o.check())
}

// count takes zero for one, as Apache does.
func count(option, text string, into *int) error {
	if text == "" {
		return nil
	}
	n, err := strconv.ParseUint(text, 10, 20)
	if err != nil {
		return fmt.Errorf("%s is %q; give a whole number up to a million", option, text)
	}
	*into = max(int(n), 1)
	return nil
}

func (o *Options) setBandwidth(text string) error {
	if text == "" {
		return nil
	}
	megabytes, err := strconv.ParseFloat(text, 64)
	if err != nil || !(megabytes > 0) || math.IsInf(megabytes, 0) {
		return fmt.Errorf("-bandwidth is %q; give a number of MB above 0", text)
	}
	o.BytesPerSecond = megabytes * (1 << 20)
	return nil
}

func (o *Options) check() error {
	switch {
	case o.Update && o.Overwrite:
		return errors.New("give -update or -overwrite, not both")
	case o.Delete && !o.Update && !o.Overwrite:
		return errors.New("-delete needs -update or -overwrite")
	case o.From != "" && (!o.Update || o.Delete):
		return errors.New("-diff needs -update, and deletes what it must without -delete")
	case o.Atomic && (o.Update || o.Overwrite):
		return errors.New("-atomic makes a new target, so it cannot go with -update or -overwrite")
	case o.Staging != "" && !o.Atomic:
		return errors.New("-tmp needs -atomic")
	}
	return nil
}
