// Package webhdfs serves HDFS over HTTP, as Apache Hadoop's WebHDFS does.
//
// It is a client of the NameNode that acts as its caller, so it decides nothing
// about names or rights. A master answers every operation, and redirects those
// that move a file's bytes to a worker, or to itself if the caller may not be
// able to reach one.
//
// An upload is reported as a success only once the file is closed on disk. A
// download that fails part-way ends short of its Content-Length.
package webhdfs

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/howdah-dev/howdah/internal/conf"
	"github.com/howdah-dev/howdah/internal/ipc"
	"github.com/howdah-dev/howdah/internal/proto/hdfspb"
)

const (
	prefix = "/webhdfs/v1"

	// maxTransfers is how many files one server moves at once.
	maxTransfers = 1024
	// lingerTime is how long a refused upload is read and thrown away.
	lingerTime = 30 * time.Second
)

// Config describes one server's WebHDFS.
type Config struct {
	Conf *conf.Conf
	// NameNode is a nameservice or a host:port. Empty means that of fs.defaultFS.
	NameNode string
	// Masters, if set, gives settings whose default file system is the one to ask
	// in NameNode's place. It gives the same ones until the masters change.
	Masters func() *conf.Conf
	// LiveWorkers gives a master the workers to redirect to. It is nil on a worker.
	LiveWorkers func() []*hdfspb.DatanodeInfo
}

// A Server answers WebHDFS requests that [auth.NewHTTPServer] has let through.
type Server struct {
	config    Config
	sessions  sessions
	transfers chan struct{} // has an element for each one under way
}

// New returns a server, which must be closed.
func New(config Config) (_ *Server, err error) {
	if config.NameNode, err = config.Conf.Authority(config.NameNode); err != nil {
		return nil, err
	}
	if config.Masters == nil {
		fixed, err := config.Conf.With(map[string]string{conf.DefaultFS.Name: "hdfs://" + config.NameNode})
		if err != nil {
			return nil, err
		}
		config.Masters = func() *conf.Conf { return fixed }
	}
	s := &Server{config: config, transfers: make(chan struct{}, maxTransfers)}
	s.sessions = sessions{open: s.openSession, masters: config.Masters, byLogin: map[login]*session{}}
	return s, nil
}

// Close drops the connections to the NameNode.
func (s *Server) Close() error {
	s.sessions.close()
	return nil
}

// Handler serves WebHDFS's paths and leaves the rest to next. It stands before
// an [http.ServeMux], which would take a file's name for a path to tidy.
func (s *Server) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, ours := strings.CutPrefix(r.URL.Path, prefix)
		if !ours || name != "" && name[0] != '/' {
			next.ServeHTTP(w, r)
			return
		}
		// Whatever a user has stored must not run as a page of this origin.
		w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
		w.Header().Set("Cache-Control", "no-cache")
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex() // HTTP/1 has it
		if err := s.serve(w, r, name); err != nil {
			writeError(w, err)
		}
		// Many clients send all that they have before they read the answer, and
		// would see only a reset if the connection closed under them.
		if r.ContentLength != 0 && control.Flush() == nil && control.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
			_, _ = io.Copy(io.Discard, r.Body)
		}
	})
}

// A request is one operation on one path.
type request struct {
	params
	*session
	ctx    context.Context
	server *Server
	http   *http.Request
	reply  http.ResponseWriter
	path   string
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, name string) error {
	params, err := parseParams(r.URL.RawQuery)
	if err != nil {
		return err
	}
	op, known := operations[params.op]
	if !known || op.method != r.Method {
		return invalidParameter("op", "%q is not a valid %s operation.", params.op, r.Method)
	}
	for _, required := range op.required {
		if params.Get(required) == "" {
			return illegalArgument("Required param %s for op: %s is null or empty", required, params.op)
		}
	}
	if err := checkName(name); err != nil {
		return err
	}
	as, err := s.loginFor(r, cmp.Or(params.Get("doas"), params.Get("user.name")))
	if err != nil {
		return err
	}
	session, err := s.sessions.acquire(as)
	if err != nil {
		return err
	}
	defer s.sessions.release(session)
	call := &request{params: params, session: session, ctx: r.Context(), server: s, http: r, reply: w, path: normalize(name)}

	switch isMaster := s.config.LiveWorkers != nil; {
	case op.transfer != nil && (params.data || !isMaster):
		return call.transfer(op.transfer)
	case op.transfer != nil:
		return call.redirect()
	case !isMaster:
		return illegalArgument("Invalid operation %s: this is a worker; send it to a master", params.op)
	}
	answer, err := op.answer(call)
	if err == nil {
		call.send(answer)
	}
	return err
}

func (r *request) transfer(move func(*request) error) error {
	select {
	case r.server.transfers <- struct{}{}:
		defer func() { <-r.server.transfers }()
		defer r.keepPass()()
		return move(r)
	default:
		return ipc.Errorf(ipc.RetriableException, "this server is already moving %d files; try again shortly", maxTransfers)
	}
}

// normalize drops doubled and trailing slashes, as Hadoop's Path does.
func normalize(name string) string {
	return "/" + strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == '/' }), "/")
}

// checkName refuses the names that the HDFS client would resolve to others,
// which leaves the NameNode no chance to refuse them.
func checkName(name string) error {
	if strings.Contains(name+"/", "/./") || strings.Contains(name+"/", "/../") {
		return ipc.Errorf(hdfspb.InvalidPathException, "Invalid path name %s", name)
	}
	return nil
}
