// Fetch installs the peers of the compatibility tests ahead of them.
package main

import (
	"context"
	"log"

	"github.com/howdah-dev/howdah/compat/harness"
)

func main() {
	if err := harness.FetchPeers(context.Background()); err != nil {
		log.Fatal(err)
	}
}
