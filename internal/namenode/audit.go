package namenode

import (
	"bufio"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

const (
	auditFileMB = 128
	auditFiles  = 8
)

// auditedFields are the fields of requests that say what a call is about.
var auditedFields = []protoreflect.Name{
	"src", "srcs", "path", "paths", "filename", "trg", "dst", "under", "snapshotRoot", "snapshotName", "snapshotOldName", "snapshotNewName",
	"username", "groupname", "action", "moves", "old", "merged",
}

// Once a file's creation is logged, the steps of writing it add nothing.
var unaudited = []string{"addBlock", "abandonBlock", "fsync", "complete", "getAdditionalDatanode"}

// An auditLog has a line for each call about a path. Nil logs nothing.
type auditLog struct {
	mu   sync.Mutex
	file io.WriteCloser
	out  *bufio.Writer
}

func newAuditLog(dir string) *auditLog {
	file := &lumberjack.Logger{Filename: filepath.Join(dir, "audit.log"), MaxSize: auditFileMB, MaxBackups: auditFiles - 1}
	return &auditLog{file: file, out: bufio.NewWriterSize(file, 64<<10)}
}

func (a *auditLog) wrap(methods []proto.Method) []proto.Method {
	for i, method := range methods {
		if a == nil || slices.Contains(unaudited, method.Name) {
			continue
		}
		// The fields are looked up at the first call, since start-up should not wait for reflection.
		fields := sync.OnceValue(func() (fields []protoreflect.FieldDescriptor) {
			for _, name := range auditedFields {
				if field := method.NewRequest().ProtoReflect().Descriptor().Fields().ByName(name); field != nil {
					fields = append(fields, field)
				}
			}
			return fields
		})
		methods[i].Call = func(ctx context.Context, request proto.Message) (proto.Message, error) {
			response, err := method.Call(ctx, request)
			if len(fields()) > 0 {
				a.record(ipc.CallFrom(ctx), method.Name, request.ProtoReflect(), fields(), err)
			}
			return response, err
		}
	}
	return methods
}

// note records a call about a path that did not come by RPC.
func (a *auditLog) note(call *ipc.Call, method, path string, err error) {
	if a != nil {
		request := (&hdfspb.GetFileInfoRequest{Src: &path}).ProtoReflect()
		a.record(call, method, request, []protoreflect.FieldDescriptor{request.Descriptor().Fields().ByName("src")}, err)
	}
}

// record quotes all that a caller chose, so that no name can forge a line.
func (a *auditLog) record(call *ipc.Call, method string, request protoreflect.Message, fields []protoreflect.FieldDescriptor, err error) {
	line := time.Now().UTC().AppendFormat(make([]byte, 0, 512), time.RFC3339Nano)
	add := func(name, value string) {
		line = appendQuoted(append(append(append(line, ' '), name...), '='), value)
	}
	line = strconv.AppendBool(append(line, " allowed="...), !ipc.Is(err, ipc.AccessControlException))
	add("ugi", call.User)
	line = append(append(call.Remote.Addr().AppendTo(append(line, " ip="...)), " cmd="...), method...)
	addValue := func(field protoreflect.FieldDescriptor, value protoreflect.Value) {
		if field.Kind() != protoreflect.MessageKind {
			add(string(field.Name()), value.String())
			return
		}
		for i, parts := 0, field.Message().Fields(); i < parts.Len(); i++ {
			if part := parts.Get(i); part.Kind() == protoreflect.StringKind {
				add(string(field.Name()+"."+part.Name()), value.Message().Get(part).String())
			}
		}
	}
	for _, field := range fields {
		switch value := request.Get(field); {
		case field.IsList():
			for i := range value.List().Len() {
				addValue(field, value.List().Get(i))
			}
		case request.Has(field):
			addValue(field, value)
		}
	}
	if call.Context != "" {
		add("context", call.Context)
	}
	if err != nil {
		class := ipc.AsException(err).Class
		add("error", class[strings.LastIndexByte(class, '.')+1:])
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for part := range slices.Chunk(append(line, '\n'), a.out.Size()) { // the file refuses a write that is larger than it may be
		_, _ = a.out.Write(part) // flush reports a failure
	}
}

// unescaped has a bit for each of the first 65,536 characters that quoting leaves as it is.
var unescaped = sync.OnceValue(func() (bits *[1 << 10]uint64) {
	bits = new([1 << 10]uint64)
	for r := range rune(64 * len(bits)) {
		if strconv.IsPrint(r) && r != '"' && r != '\\' && r != utf8.RuneError {
			bits[r/64] |= 1 << (r % 64)
		}
	}
	return bits
})

// appendQuoted is [strconv.AppendQuote], which by itself takes a seventh of a call about a long path.
func appendQuoted(line []byte, text string) []byte {
	var bits *[1 << 10]uint64 // not made for plain ASCII, so that a master's first call need not wait for it
	for _, r := range text {
		if ' ' <= r && r <= '~' && r != '"' && r != '\\' {
			continue
		}
		if bits == nil {
			bits = unescaped()
		}
		if word := int(r / 64); word >= len(bits) || bits[word]&(1<<(r%64)) == 0 {
			return strconv.AppendQuote(line, text)
		}
	}
	return append(append(append(line, '"'), text...), '"')
}

func (a *auditLog) flush() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	err := a.out.Flush()
	a.out.Reset(a.file) // a failure would otherwise be for ever
	return err
}

func (a *auditLog) close() error {
	if a == nil {
		return nil
	}
	return errors.Join(a.flush(), a.file.Close())
}
