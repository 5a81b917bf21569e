package webhdfs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strconv"
	"strings"

	"github.com/howdah-dev/howdah/hdfs"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

const (
	jsonType  = "application/json"
	bytesType = "application/octet-stream"

	eofException = "java.io.EOFException"
)

type object = map[string]any

// A stream is an answer too long to hold. Its status has been decided.
type stream func(w http.ResponseWriter) error

// send writes an answer: nil for an empty one, a stream, or else a value for JSON.
func (r *request) send(answer any) {
	switch answer := answer.(type) {
	case nil:
		writeEmpty(r.reply, http.StatusOK)
	case stream:
		r.reply.Header().Set("Content-Type", jsonType)
		breakOffIf(answer(r.reply))
	default:
		writeJSON(r.reply, http.StatusOK, answer)
	}
}

// breakOffIf cuts the connection, the only way to take back a status that has been sent.
func breakOffIf(err error) {
	if err != nil {
		panic(http.ErrAbortHandler)
	}
}

func writeEmpty(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", bytesType)
	w.Header().Set("Content-Length", "0")
	w.WriteHeader(status)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	body := marshal(value)
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // fails only if the caller has gone
}

// marshal leaves "&" as it is, for scripts that cut a Location out of the text.
func marshal(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // answers hold only strings, integers and booleans
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

func writeError(w http.ResponseWriter, err error) {
	e := asException(err)
	status := http.StatusForbidden // Apache's for every other IOException
	switch e.Class {
	case hdfspb.FileNotFoundException:
		status = http.StatusNotFound
	case ipc.IllegalArgumentException, ipc.UnsupportedOperationException, hdfspb.HadoopIllegalArgumentException, hdfspb.InvalidPathException:
		status = http.StatusBadRequest
	case ipc.ServerException:
		status = http.StatusInternalServerError
	}
	writeJSON(w, status, object{"RemoteException": object{
		"exception": e.Class[strings.LastIndexAny(e.Class, ".$")+1:], "javaClassName": e.Class, "message": e.Message,
	}})
}

// asException gives the HDFS client's errors their Java classes back.
func asException(err error) *ipc.Exception {
	if remote, ok := errors.AsType[*hdfs.RemoteError](err); ok {
		return &ipc.Exception{Class: remote.Class, Message: remote.Message}
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return notFound(failure.Path)
		case errors.Is(err, hdfs.ErrIsDir):
			return ipc.Errorf(hdfspb.FileNotFoundException, "Path is not a file: %s", failure.Path)
		case errors.Is(err, fs.ErrInvalid):
			return ipc.Errorf(ipc.IllegalArgumentException, "%v", err)
		case errors.Is(err, hdfs.ErrBlockMissing):
			return ipc.Errorf("org.apache.hadoop.hdfs.BlockMissingException", "%v", err)
		}
	}
	return ipc.AsException(err)
}

func notFound(path string) *ipc.Exception {
	return ipc.Errorf(hdfspb.FileNotFoundException, "File does not exist: %s", path)
}

func illegalArgument(format string, args ...any) error {
	return ipc.Errorf(ipc.IllegalArgumentException, format, args...)
}

func invalidParameter(name, format string, args ...any) error {
	return illegalArgument("Invalid value for webhdfs parameter %q: %s", name, fmt.Sprintf(format, args...))
}
