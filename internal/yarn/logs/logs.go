// Package logs finds and reads containers' logs, and keeps them on HDFS.
//
// While an application runs, its workers serve its logs over HTTP. When it has
// ended each worker writes one file to HDFS, where and as Apache YARN would. In
// both places only the application's user and the cluster's owner may read them.
package logs

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/yarn"
)

// TimeLayout is how Hadoop prints the time of a log.
const TimeLayout = "Mon Jan 02 15:04:05 -0700 2006"

// A File is one log of one container. Workers list them in JSON.
type File struct {
	Container  yarn.ContainerID
	Node       string // host:port, or host_port if it is aggregated
	Name       string
	Size       int64
	Modified   time.Time
	Running    bool // its container is
	Aggregated bool // it comes from HDFS
}

// A Log is a file that can be read, once.
type Log struct {
	File
	// Open gives the bytes from an offset up to Size.
	Open func(offset int64) (io.ReadCloser, error)
}

// Place is Hadoop's word for where the file is.
func (f File) Place() string {
	if f.Aggregated {
		return "AGGREGATED"
	}
	return "LOCAL"
}

// Heading names the file's container and worker.
func (f File) Heading() string { return fmt.Sprintf("Container: %v on %s", f.Container, f.Node) }

// Copy writes the log's first bytes or, if size is negative, its last.
func (l Log) Copy(out io.Writer, size int64) error {
	offset := int64(0)
	if size < 0 {
		offset, size = max(l.Size+size, 0), l.Size
	}
	in, err := l.Open(offset)
	if err != nil {
		return err
	}
	defer in.Close()
	if _, err := io.CopyN(out, in, min(size, l.Size-offset)); err != nil {
		return fmt.Errorf("read %s of %v: %w", l.Name, l.Container, err)
	}
	return nil
}

// Print is [Log.Copy], between the lines that "yarn logs" puts around a file.
func (l Log) Print(out io.Writer, size int64) error {
	_, err := fmt.Fprintf(out, "%s\nLogAggregationType: %s\n%s\nLogType:%s\nLogLastModifiedTime:%s\nLogLength:%d\nLogContents:\n",
		l.Heading(), l.Place(), strings.Repeat("=", len(l.Heading())), l.Name, l.Modified.Local().Format(TimeLayout), l.Size)
	if err == nil {
		err = l.Copy(out, size)
	}
	if err != nil {
		return err
	}
	end := "End of LogType:" + l.Name
	rule := strings.Repeat("*", len(end)+50)
	switch {
	case l.Aggregated:
		end = "\n" + end
	case l.Running:
		end += fmt.Sprintf(".This log file belongs to a running container (%v) and so may not be complete.", l.Container)
	default:
		end += "."
	}
	_, err = fmt.Fprintf(out, "%s\n%s\n\n", end, rule)
	return err
}
