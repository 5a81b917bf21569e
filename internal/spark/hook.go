// Package spark makes a stock Spark start quickly on YARN, with no change to its installation.
//
// Spark's scripts run the spark-env.sh in SPARK_CONF_DIR. "howdah env" points that
// at a hook, which puts the user's own folder back and then asks [Submit] for
// more variables. So all is decided anew at each submit, for the Spark that is
// being run. Settings go in as Java's system properties, which the user's
// spark-defaults.conf, flags and code all override.
package spark

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Command is the hidden command of howdah's that the hook runs.
const Command = "spark-env"

const (
	hookFile   = "spark-env.sh"
	hookHeader = "# \"howdah env\" rewrites this file. Spark's own settings stay where they were.\n"
	hookBody   = `export SPARK_CONF_DIR="${HOWDAH_SPARK_CONF_DIR:-$SPARK_HOME/conf}"
if [ -f "$SPARK_CONF_DIR/spark-env.sh" ]; then . "$SPARK_CONF_DIR/spark-env.sh"; fi
eval "$("${BASH_SOURCE[0]%/*}/howdah" ` + Command + ` $$ "$@")"
`
)

// InstallHook writes the hook into dir, which must hold this program under the
// name howdah, and returns the variables that turn it on.
func InstallHook(dir string) (map[string]string, error) {
	path, text := filepath.Join(dir, hookFile), []byte(hookHeader+hookBody)
	if old, _ := os.ReadFile(path); !bytes.Equal(old, text) {
		err := publish(path, func(draft string) error { return os.WriteFile(draft, text, 0o644) })
		if err != nil {
			return nil, err
		}
	}
	variables := map[string]string{"SPARK_CONF_DIR": dir}
	if own := os.Getenv("SPARK_CONF_DIR"); own != "" {
		if text, _ := os.ReadFile(filepath.Join(own, hookFile)); !bytes.HasPrefix(text, []byte(hookHeader)) {
			variables["HOWDAH_SPARK_CONF_DIR"] = own
		}
	}
	return variables, nil
}

// publish makes a file or folder appear whole, though other processes may be making it too.
func publish(path string, write func(draft string) error) error {
	draft := fmt.Sprintf("%s.%d", path, os.Getpid())
	err := write(draft)
	if err == nil {
		err = os.Rename(draft, path)
	}
	if errors.Is(err, os.ErrExist) { // a folder, which the other process has finished first
		err = nil
	}
	return errors.Join(err, os.RemoveAll(draft))
}
