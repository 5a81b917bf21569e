package conf

import (
	"errors"
	"log/slog"
	"time"
)

// Settings of a cluster on a network.
var (
	CertificateLifetime = atLeast(time.Second, duration("howdah.certificate.lifetime", "30d", time.Second, "How long a node's certificate lasts. It is renewed when half of that has passed."))
	TopologyScript      = text("net.topology.script.file.name", "", "A program on the masters that is given a worker's IP address and prints its rack. --rack overrides it.")
	JobDriverHost       = text("howdah.job.driver.host", "", "The address at which workers reach a Go job's driver. By default it is the one from which the driver reaches the ResourceManager.")
)

// What servers log.
var (
	LogLevel = define("text", "howdah.log.level", "info", "The least that a server logs: debug, info, warn or error.", func(s string) (level slog.Level, err error) {
		err = level.UnmarshalText([]byte(s))
		return level, err
	})
	LogAsJSON = boolean("howdah.log.json", "false", "Whether a server logs JSON objects, one a line, and not key=value pairs.")
)

// atLeast narrows the key that was defined last.
func atLeast(least time.Duration, key Key[time.Duration]) Key[time.Duration] {
	table[len(table)-1].check = func(text string) error {
		value, err := key.parse(text)
		if err == nil && value < least {
			err = errors.New("it must be at least " + least.String())
		}
		return err
	}
	return key
}
