package nodemanager

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/yarn"
	"github.com/howdah-dev/howdah/internal/yarn/logs"
)

// pageTailBytes is how much of each log a container's page shows.
const pageTailBytes = 16 << 10

// Mount serves containers' logs, as plain text, on a mux behind [auth.NewHTTPServer].
// All but the first address are Apache's: "yarn logs" calls them, and Spark's UI links to them.
func (nm *NodeManager) Mount(mux *http.ServeMux) {
	mux.HandleFunc("GET /ws/v1/node/apps/{application}/logs", nm.serveApplicationLogs)
	mux.HandleFunc("OPTIONS /ws/v1/node/", func(http.ResponseWriter, *http.Request) {}) // how Hadoop's client signs in
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request, []logs.Log){
		"GET /ws/v1/node/containers/{container}/logs":        serveLogList,
		"GET /ws/v1/node/containers/{container}/logs/{file}": serveFramed("size", math.MaxInt64),
		"GET /node/containerlogs/{container}/{user}":         serveFramed("size", -pageTailBytes),
		"GET /node/containerlogs/{container}/{user}/{file}":  serveBare,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if found := nm.requestedLogs(w, r); found != nil {
				serve(w, r, found)
			}
		})
	}
}

// admit answers a caller that may not read an application's logs.
func (nm *NodeManager) admit(w http.ResponseWriter, r *http.Request, app yarn.ApplicationID) bool {
	caller := auth.HTTPCaller(r)
	if !nm.mayReadLogs(caller, app) {
		http.Error(w, fmt.Sprintf("%s may not read the logs of %v", caller.User, app), http.StatusForbidden)
		return false
	}
	return true
}

func (nm *NodeManager) serveApplicationLogs(w http.ResponseWriter, r *http.Request) {
	app, err := yarn.ParseApplicationID(r.PathValue("application"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	files := []logs.File{}
	for _, log := range slices.Concat(nm.applicationLogs(app)...) {
		files = append(files, log.File)
	}
	if len(files) == 0 || nm.admit(w, r, app) {
		serveJSON(w, files)
	}
}

// requestedLogs returns a container's logs, or the one that is named. If there are none it has answered.
func (nm *NodeManager) requestedLogs(w http.ResponseWriter, r *http.Request) []logs.Log {
	id, err := yarn.ParseContainerID(r.PathValue("container"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return nil
	}
	found, name := nm.containerLogs(id), r.PathValue("file")
	if len(found) > 0 && !nm.admit(w, r, id.Attempt.Application) {
		return nil
	}
	if found = slices.DeleteFunc(found, func(log logs.Log) bool { return name != "" && log.Name != name }); len(found) == 0 {
		http.Error(w, fmt.Sprintf(`%v has no such log of %v; try "howdah logs %[2]v"`, nm.id, id), http.StatusNotFound)
		return nil
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	return found
}

func serveLogList(w http.ResponseWriter, _ *http.Request, found []logs.Log) {
	type object = map[string]any
	var files []object
	for _, log := range found {
		files = append(files, object{"fileName": log.Name, "fileSize": fmt.Sprint(log.Size), "lastModifiedTime": log.Modified.Format(logs.TimeLayout)})
	}
	serveJSON(w, object{"containerLogsInfo": object{
		"containerId": found[0].Container.String(), "nodeId": found[0].Node, "logAggregationType": found[0].Place(), "containerLogInfo": files,
	}})
}

func serveFramed(parameter string, usualSize int64) func(http.ResponseWriter, *http.Request, []logs.Log) {
	return func(w http.ResponseWriter, r *http.Request, found []logs.Log) {
		size, ok := numberIn(w, r, parameter, usualSize)
		for i := 0; ok && i < len(found); i++ {
			abortOn(found[i].Print(w, size))
		}
	}
}

// serveBare sends a file from an offset, which counts from the end if it is negative.
func serveBare(w http.ResponseWriter, r *http.Request, found []logs.Log) {
	if start, ok := numberIn(w, r, "start", 0); ok && start < 0 {
		abortOn(found[0].Copy(w, start))
	} else if ok {
		abortOn(found[0].Copy(w, min(start-found[0].Size, 0)))
	}
}

func numberIn(w http.ResponseWriter, r *http.Request, parameter string, usual int64) (int64, bool) {
	n, err := strconv.ParseInt(cmp.Or(r.URL.Query().Get(parameter), fmt.Sprint(usual)), 10, 64)
	if err != nil {
		http.Error(w, parameter+" must be a number of bytes", http.StatusBadRequest)
	}
	return n, err == nil
}

func serveJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	abortOn(json.NewEncoder(w).Encode(value))
}

// abortOn breaks the connection, so that half an answer does not pass for a whole one.
func abortOn(err error) {
	if err != nil {
		panic(http.ErrAbortHandler)
	}
}
