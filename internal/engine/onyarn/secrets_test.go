package onyarn

import (
	"os"
	"strings"
	"testing"
)

func TestSecretsAreLeftOutOfArguments(t *testing.T) {
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = strings.Fields("job -D fs.s3a.secret.key=a=b -D=fs.s3a.bucket.b.session.token=t -Dfs.azure.account.key.a.dfs.core.windows.net=k -D fs.s3a.endpoint=e in")
	const want = "-D fs.s3a.secret.key=hidden -D=fs.s3a.bucket.b.session.token=hidden -Dfs.azure.account.key.a.dfs.core.windows.net=hidden -D fs.s3a.endpoint=e in"
	if got := strings.Join(shownArgs(), " "); got != want {
		t.Errorf("got %s", got)
	}
}
