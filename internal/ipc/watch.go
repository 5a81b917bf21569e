package ipc

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"
)

// A server that has frozen or lost its network closes no connection. A client
// that has others to try tells it from a slow call by a probe, which any server
// answers at once, if only to say that it has no such method.
const (
	watchPeriod   = time.Second
	silentPeriods = 4
	probeMethod   = "ping"

	// failoverDialTimeout is the time for connecting and logging in if there are other servers.
	failoverDialTimeout = 5 * time.Second
)

// watch fails the connection once it has owed a reply for some periods and given none.
func (c *clientConn) watch() {
	var replies uint64
	for silent := 0; c.open(); {
		time.Sleep(watchPeriod)
		before := replies
		if replies = c.replies.Load(); replies != before || replies >= c.requests.Load() {
			silent = 0
			continue
		}
		switch silent++; silent {
		case 1:
			probe := c.client.newCall(probeMethod, &emptypb.Empty{}, &emptypb.Empty{})
			go c.call(context.Background(), &probe) //nolint:errcheck // any reply will do, and is counted
		case silentPeriods:
			c.fail(connectionError{fmt.Errorf("%s has stopped answering", c.conn.RemoteAddr())})
		}
	}
}
