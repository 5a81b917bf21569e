package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"

	"github.com/howdah-dev/howdah/internal/auth"
	"github.com/howdah-dev/howdah/internal/wait"
)

// health is a node's answer at /health. With ?wait it is held until the node is ready.
type health struct {
	Role   Role `json:"role"`
	PID    int  `json:"pid"`
	Ready  bool `json:"ready"`
	Leader bool `json:"leader"`
}

func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("wait") {
		select {
		case <-s.ready:
		case <-r.Context().Done():
		}
	}
	answer := health{Role: s.Role, PID: os.Getpid(), Ready: wait.Happened(s.ready), Leader: s.Leads()}
	w.Header().Set("Content-Type", "application/json")
	if !answer.Ready {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	var body any = answer
	if auth.HTTPCaller(r).User == "" { // a stranger, such as a load balancer
		body = map[string]bool{"ready": answer.Ready}
	}
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}

// askHealth asks the process that holds a node's folder how it is.
func askHealth(ctx context.Context, node *Node, pid int, wait bool) (health, error) {
	url := node.Web() + "/health"
	if wait {
		url += "?wait"
	}
	var answer health
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return answer, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if json.NewDecoder(response.Body).Decode(&answer) != nil || answer.PID != pid {
		return health{}, fmt.Errorf("%s answered %q, and not as process %d", url, response.Status, pid)
	}
	return answer, nil
}
