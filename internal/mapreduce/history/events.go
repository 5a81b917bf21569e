package history

import (
	"bytes"
	"errors"
	"fmt"
	"iter"

	"github.com/twmb/avro"

	pb "github.com/howdah-dev/howdah/internal/proto/mapreducepb"
)

// A history file is a line that names its encoding, a line with an Avro schema,
// and then events.
const (
	binaryEncoding = "Avro-Binary"
	jsonEncoding   = "Avro-Json"

	maxSchemaBytes = 256 << 10
	maxEventBytes  = 8 << 20
	// maxEvents bounds a record's memory, since an event of a few bytes may take a kilobyte there. A task has about five.
	maxEvents = 1_000_000
)

// An event is something that happened to a job. Its type says which details it has.
type event struct {
	Type    string  `avro:"type"`
	Details details `avro:"event"`
}

type details struct {
	Name        string   `avro:"jobName"`
	SubmitTime  int64    `avro:"submitTime"`
	LaunchTime  int64    `avro:"launchTime"`
	Maps        int      `avro:"totalMaps"`
	Reduces     int      `avro:"totalReduces"`
	MapsDone    int      `avro:"finishedMaps"`
	ReducesDone int      `avro:"finishedReduces"`
	Uber        bool     `avro:"uberized"`
	Diagnostics string   `avro:"diagnostics"`
	Totals      counters `avro:"totalCounters"`

	MasterHost     string `avro:"nodeManagerHost"`
	MasterPort     int32  `avro:"nodeManagerPort"`
	MasterHTTPPort int32  `avro:"nodeManagerHttpPort"`

	Task        string   `avro:"taskid"`
	Attempt     string   `avro:"attemptId"`
	Winner      string   `avro:"successfulAttemptId"`
	Container   string   `avro:"containerId"`
	StartTime   int64    `avro:"startTime"`
	ShuffleTime int64    `avro:"shuffleFinishTime"`
	SortTime    int64    `avro:"sortFinishTime"`
	FinishTime  int64    `avro:"finishTime"`
	Host        string   `avro:"hostname"`
	Port        int32    `avro:"port"`
	HTTPPort    int32    `avro:"httpPort"`
	Status      string   `avro:"status"`
	State       string   `avro:"state"`
	Error       string   `avro:"error"`
	Counters    counters `avro:"counters"`
}

type counters struct {
	Groups []struct {
		Name     string `avro:"name"`
		Title    string `avro:"displayName"`
		Counters []struct {
			Name  string `avro:"name"`
			Title string `avro:"displayName"`
			Value int64  `avro:"value"`
		} `avro:"counts"`
	} `avro:"groups"`
}

func (c counters) proto() *pb.Counters {
	all := &pb.Counters{}
	for _, g := range c.Groups {
		group := &pb.CounterGroup{Name: &g.Name, DisplayName: &g.Title}
		for _, n := range g.Counters {
			counter := &pb.Counter{Name: &n.Name, DisplayName: &n.Title, Value: &n.Value}
			group.Counters = append(group.Counters, &pb.StringCounterMap{Key: &n.Name, Value: counter})
		}
		all.CounterGroups = append(all.CounterGroups, &pb.StringCounterGroupMap{Key: &g.Name, Value: group})
	}
	return all
}

// events decodes a history file, up to the first error.
func events(file []byte) iter.Seq2[*event, error] {
	return func(yield func(*event, error) bool) {
		encoding, rest, _ := bytes.Cut(file, []byte("\n"))
		schemaText, rest, _ := bytes.Cut(rest, []byte("\n"))
		decode := map[string]decoder{binaryEncoding: decodeBinary, jsonEncoding: decodeJSON}[string(encoding)]
		if decode == nil || len(schemaText) > maxSchemaBytes {
			yield(nil, errors.New("it does not begin as a history file does"))
			return
		}
		schema, err := avro.Parse(string(schemaText))
		if err != nil {
			yield(nil, fmt.Errorf("its schema: %w", err))
			return
		}
		for count := 0; len(rest) > 0; count++ {
			if count == maxEvents {
				yield(nil, fmt.Errorf("it has more than %d events, which is all that job history reads", maxEvents))
				return
			}
			e := new(event)
			used, err := decode(schema, rest[:min(len(rest), maxEventBytes)], e)
			if err == nil && used == 0 {
				err = errors.New("it is empty")
			}
			if err != nil {
				yield(nil, fmt.Errorf("the event at byte %d: %w", len(file)-len(rest), err))
				return
			}
			if rest = rest[used:]; !yield(e, nil) {
				return
			}
		}
	}
}

// A decoder reads the event at the start of data.
type decoder func(schema *avro.Schema, data []byte, e *event) (usedBytes int, err error)

func decodeBinary(schema *avro.Schema, data []byte, e *event) (int, error) {
	rest, err := schema.Decode(data, e, avro.SkipUnknown())
	return len(data) - len(rest), err
}

// decodeJSON takes a line, which may be blank.
func decodeJSON(schema *avro.Schema, data []byte, e *event) (int, error) {
	line, rest, _ := bytes.Cut(data, []byte("\n"))
	if len(bytes.TrimSpace(line)) == 0 {
		return len(data) - len(rest), nil
	}
	return len(data) - len(rest), schema.DecodeJSON(line, e, avro.SkipUnknown())
}
