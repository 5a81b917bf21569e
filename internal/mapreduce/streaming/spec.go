package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/format/compress"
	"github.com/howdah-dev/howdah/job"
)

// A Spec is all that tasks need to know of a job.
type Spec struct {
	Inputs []string
	Input  Input

	Mapper, Combiner, Reducer Step
	Reducers                  int
	Order                     KeyFields
	Partition                 *KeyFields // nil hashes the whole key
	Output                    Output

	Files       []SideFile
	Settings    map[string]string // commands see them as variables
	Environment []string

	Timeout        time.Duration
	AnyExit        bool
	ReporterPrefix string
	MaxDistinct    int
}

// An Input says how lines become what a mapper reads.
type Input struct {
	KeyValue    *Cut // nil if lines have no keys
	LinesPerMap int  // if not 0, a line's key is its offset
	HideKey     bool
	Table       string // the class of a format that is not text
}

// A Step is a mapper, a combiner or a reducer. With no command it changes nothing.
type Step struct {
	Command   []string
	Aggregate bool
	Separator string // between the key and value that it reads
	Cut       Cut    // of what it prints
}

func (s Step) isIdentity() bool { return s.Command == nil && !s.Aggregate }

// An Output is the form of the part files.
type Output struct {
	Separator string
	Extension string // of the compression, if any
	Lazy      bool
	Sequence  string // for SequenceFiles, what is compressed: NONE, RECORD or BLOCK
	Codec     job.Codec
}

// A SideFile is a file, or an unpacked archive, in the commands' working folder.
type SideFile struct {
	Link    string
	Archive bool
	File    job.SideFile
}

// settings reads the values that only streaming has, and gathers what is wrong with them.
type settings struct {
	*conf.Conf
	errs []error
}

func (s *settings) complain(format string, args ...any) {
	s.errs = append(s.errs, fmt.Errorf(format, args...))
}

func (s *settings) text(name, fallback string) string {
	if value, set := s.Lookup(name); set {
		return value
	}
	return fallback
}

func (s *settings) number(name string, fallback, least int) int {
	text := s.text(name, strconv.Itoa(fallback))
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < least {
		s.complain("%s is %q, but must be a number from %d up", name, text, least)
	}
	return n
}

func (s *settings) flag(name string, fallback bool) bool {
	text := strings.ToLower(strings.TrimSpace(s.text(name, strconv.FormatBool(fallback))))
	if text != "true" && text != "false" {
		s.complain("%s is %q, but must be true or false", name, text)
	}
	return text == "true"
}

// class finds which of Hadoop's classes a name is, in full or for short. The first is the default.
func (s *settings) class(what, name string, known ...string) string {
	short := name
	if strings.HasPrefix(name, "org.apache.") {
		short = name[strings.LastIndexByte(name, '.')+1:]
	}
	if short = cmp.Or(short, known[0]); !slices.Contains(known, short) {
		s.complain("%s cannot be %s: streaming runs no Java here, and has %s built in", what, name, strings.Join(known, ", "))
	}
	return short
}

func (s *settings) keyFields(option string) KeyFields {
	const separator = "mapreduce.map.output.key.field.separator"
	spans, err := parseSpans(s.text(option, ""))
	if err != nil {
		s.complain("%s: %w", option, err)
	}
	fields := KeyFields{s.text(separator, "\t"), spans}
	if fields.Separator == "" {
		s.complain("%s is empty", separator)
	}
	return fields
}

// step reads a flag's command. Phase is the word by which its settings are named.
func (s *settings) step(flag, line, phase string, classes ...string) Step {
	step := Step{
		Separator: s.text("stream."+phase+".input.field.separator", "\t"),
		Cut:       Cut{s.text("stream."+phase+".output.field.separator", "\t"), s.number("stream.num."+phase+".output.key.fields", 1, 0)},
	}
	for _, side := range []string{".input", ".output"} {
		s.class("stream."+phase+side, s.text("stream."+phase+side, ""), "text")
	}
	if strings.HasPrefix(line, "org.apache.hadoop.") {
		step.Aggregate = strings.HasPrefix(s.class(flag, line, classes...), "ValueAggregator")
	} else {
		step.Command = splitCommand(line)
	}
	if len(step.Command) == 0 {
		step.Command = nil
	}
	return step
}

// newSpec checks a whole command line, and leaves out only the side files.
func newSpec(o *options, c *conf.Conf) (Spec, error) {
	s := &settings{Conf: c}
	if len(o.inputs) == 0 || o.values["output"] == "" {
		s.complain("both -input and -output are needed")
	}
	s.class("-io", o.values["io"], "text")
	spec := Spec{
		Inputs:         o.inputs,
		Input:          s.input(o.values["inputformat"]),
		Mapper:         s.step("-mapper", o.values["mapper"], "map", "IdentityMapper"),
		Combiner:       s.step("-combiner", o.values["combiner"], "reduce", "IdentityReducer", "ValueAggregatorCombiner"),
		Reducer:        s.step("-reducer", o.values["reducer"], "reduce", "IdentityReducer", "ValueAggregatorReducer"),
		Reducers:       s.number("mapreduce.job.reduces", 1, 0),
		Output:         s.output(o),
		Settings:       c.All(),
		Environment:    o.environment,
		Timeout:        conf.JobTaskTimeout.Get(c),
		AnyExit:        !s.flag("stream.non.zero.exit.is.failure", true),
		ReporterPrefix: s.text("stream.stderr.reporter.prefix", "reporter:"),
		MaxDistinct:    s.number("aggregate.max.num.unique.values", 0, 0),
	}
	if spec.Mapper.isIdentity() && spec.Input.KeyValue == nil {
		s.complain(`name a command with -mapper; "-mapper cat" passes lines on as they are`)
	}
	if strings.EqualFold(o.values["reducer"], "aggregate") {
		spec.Combiner, spec.Reducer = Step{Aggregate: true}, Step{Aggregate: true}
	}
	if o.values["reducer"] == "NONE" {
		spec.Reducers = 0
	}
	spec.Settings["mapreduce.job.reduces"] = strconv.Itoa(spec.Reducers)
	spec.Settings["mapreduce.input.fileinputformat.inputdir"] = strings.Join(o.inputs, ",")
	spec.Settings["mapreduce.output.fileoutputformat.outputdir"] = o.values["output"]

	const comparator = "mapreduce.job.output.key.comparator.class"
	if s.class(comparator, s.text(comparator, ""), "Text$Comparator", "KeyFieldBasedComparator") == "KeyFieldBasedComparator" {
		spec.Order = s.keyFields("mapreduce.partition.keycomparator.options")
	}
	partitioner := cmp.Or(o.values["partitioner"], s.text("mapred.partitioner.class", ""))
	if s.class("-partitioner", partitioner, "HashPartitioner", "KeyFieldBasedPartitioner") == "KeyFieldBasedPartitioner" {
		spec.Partition = new(s.keyFields("mapreduce.partition.keypartitioner.options"))
		if fields := s.number("num.key.fields.for.partition", 0, 0); fields > 0 {
			spec.Partition.Spans = []Span{{FirstField: 1, FirstByte: 1, LastField: fields}}
		}
	}
	if len(s.errs) > 0 {
		return spec, s.errs[0]
	}
	return spec, nil
}

func (s *settings) input(class string) (in Input) {
	const hideKey = "stream.map.input.ignoreKey"
	switch class = s.class("-inputformat", class, "TextInputFormat", "KeyValueTextInputFormat", "NLineInputFormat",
		sequenceInput, sequenceAsTextInput, avroInput, parquetInput, orcInput); class {
	case sequenceInput, sequenceAsTextInput, avroInput:
		return Input{Table: class, HideKey: s.flag(hideKey, false)}
	case parquetInput, orcInput:
		return Input{Table: class, HideKey: true}
	case "KeyValueTextInputFormat":
		separator := cmp.Or(s.text("mapreduce.input.keyvaluelinerecordreader.key.value.separator", ""), "\t")
		return Input{KeyValue: &Cut{separator[:1], 1}, HideKey: s.flag(hideKey, false)}
	case "NLineInputFormat":
		return Input{LinesPerMap: s.number("mapreduce.input.lineinputformat.linespermap", 1, 1), HideKey: s.flag(hideKey, false)}
	}
	if !s.flag(hideKey, true) {
		s.complain("%s cannot be false for TextInputFormat: only NLineInputFormat gives mappers offsets here", hideKey)
	}
	if s.text("textinputformat.record.delimiter", "") != "" {
		s.complain("textinputformat.record.delimiter is not supported: only lines can be read")
	}
	return Input{HideKey: true}
}

func (s *settings) output(o *options) Output {
	const compressed = "mapreduce.output.fileoutputformat.compress"
	out := Output{Separator: s.text("mapreduce.output.textoutputformat.separator", "\t"), Lazy: o.values["lazyOutput"] != ""}
	if s.flag(compressed, false) {
		if codec, err := compress.Named(s.text(compressed+".codec", "org.apache.hadoop.io.compress.DefaultCodec")); err != nil {
			s.complain("%s.codec: %w", compressed, err)
		} else {
			out.Extension, out.Codec = codec.Extension, job.Codec(codec.Name)
		}
	}
	if s.class("-outputformat", o.values["outputformat"], "TextOutputFormat", "SequenceFileOutputFormat") != "TextOutputFormat" {
		if out.Sequence = s.text(compressed+".type", "RECORD"); !slices.Contains([]string{"NONE", "RECORD", "BLOCK"}, out.Sequence) {
			s.complain("%s.type cannot be %s: use NONE, RECORD or BLOCK", compressed, out.Sequence)
		}
	}
	return out
}

// parseSideFile reads PATH or PATH#NAME.
func parseSideFile(text string) (source, link string, err error) {
	source, link, _ = strings.Cut(text, "#")
	link = cmp.Or(link, path.Base(source))
	if strings.Contains(link, "/") || link == "." || link == ".." {
		return "", "", errors.New(text + ": what follows # must be a plain file name")
	}
	return source, link, nil
}
