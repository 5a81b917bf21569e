// Package toolkit holds what all of Hadoop's commands have in common: how they
// read their options and how they print sizes.
package toolkit

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/howdah-dev/howdah/internal/conf"
)

// GenericOptions takes the options that every Hadoop tool accepts from the
// front of args. -D wins over -conf, and that over -fs, in whatever order they come.
func GenericOptions(c *conf.Conf, args []string) (*conf.Conf, []string, error) {
	settings, files, defined := map[string]string{}, map[string]string{}, map[string]string{}
	maps.Copy(settings, c.All())
	for len(args) > 0 {
		var value string
		option := args[0]
		switch {
		case slices.Contains([]string{"-D", "-fs", "-conf", "-jt", "-files", "-libjars", "-archives"}, option):
			if len(args) == 1 {
				return nil, nil, fmt.Errorf("%s needs a value", option)
			}
			value, args = args[1], args[2:]
		case strings.HasPrefix(option, "-D"):
			option, value, args = "-D", option[2:], args[1:]
		default:
			maps.Copy(settings, files)
			maps.Copy(settings, defined)
			c, err := conf.New(settings)
			return c, args, err
		}
		switch option { // the other options concern jobs, and mean nothing to Apache's shell either
		case "-D":
			name, value, ok := strings.Cut(value, "=")
			if !ok {
				return nil, nil, fmt.Errorf("-D %s: write it as -D name=value", name)
			}
			defined[name] = value
		case "-fs":
			if !strings.Contains(value, ":/") {
				value = "hdfs://" + value
			}
			settings[conf.DefaultFS.Name] = value
		case "-conf":
			file, err := conf.ReadSite(value)
			if err != nil {
				return nil, nil, err
			}
			maps.Copy(files, file)
		}
	}
	return c, nil, nil
}

// Many is no limit on the number of operands.
const Many = math.MaxInt

// Flags holds the options given, by name without the first dash.
type Flags map[string]string

// Has reports whether an option was given.
func (f Flags) Has(name string) bool {
	_, ok := f[name]
	return ok
}

// ParseFlags splits args into options and from least to most operands. In
// spec, "t=" takes a value, and "*" keeps unknown options as operands.
func ParseFlags(args []string, least, most int, spec ...string) (Flags, []string, error) {
	given := Flags{}
	var operands []string
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && args[0] != "-" {
		name := args[0][1:]
		args = args[1:]
		if name == "-" {
			break
		}
		switch {
		case slices.Contains(spec, name+"="):
			given[name] = ""
			if len(args) > least && !strings.HasPrefix(args[0], "-") {
				given[name], args = args[0], args[1:]
			}
		case slices.Contains(spec, name):
			given[name] = ""
		case slices.Contains(spec, "*"):
			operands = append(operands, "-"+name)
		default:
			return nil, nil, Misuse("Illegal option -%s", name)
		}
	}
	operands = append(operands, args...)
	if len(operands) < least {
		return nil, nil, Misuse("Not enough arguments: expected %d but got %d", least, len(operands))
	}
	if len(operands) > most {
		return nil, nil, Misuse("Too many arguments: expected %d but got %d", most, len(operands))
	}
	return given, operands, nil
}

// PickFlags is ParseFlags for the commands whose options may stand anywhere.
// It leaves in place whatever spec does not name.
func PickFlags(args []string, spec ...string) (Flags, []string, error) {
	given := Flags{}
	var rest []string
	for i := 0; i < len(args); i++ {
		name, isOption := strings.CutPrefix(args[i], "-")
		switch {
		case args[i] == "--":
			return given, append(rest, args[i:]...), nil
		case isOption && slices.Contains(spec, name+"="):
			if i++; i == len(args) {
				return nil, nil, Misuse("option -%s requires 1 argument.", name)
			}
			given[name] = args[i]
		case isOption && slices.Contains(spec, name):
			given[name] = ""
		default:
			rest = append(rest, args[i])
		}
	}
	return given, rest, nil
}

// UsageError is a mistake in a command line.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Misuse makes a UsageError.
func Misuse(format string, args ...any) error { return UsageError(fmt.Sprintf(format, args...)) }
