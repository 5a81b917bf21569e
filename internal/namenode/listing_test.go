package namenode

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/howdah-dev/howdah/internal/namenode/namespace"
)

func TestListingsEncodeWhatStatReturns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() int64 { return int64(random.Uint64()) >> random.IntN(64) }
	text := func() string { return strings.Repeat("é", random.IntN(100)) }
	for range 1000 {
		n, name := &namespace.Inode{
			ID: uint64(number()), Dir: number()%2 == 0, Mode: namespace.Mode(number() & 0o1777), Owner: text(), Group: text(), Mtime: number(), Atime: number(),
			ACL: make(namespace.ACL, random.IntN(2)), Replication: int(number()), BlockSize: number(), Length: number(), Children: number(), Snapshottable: number()%2 == 0,
		}, text()
		want, err := proto.Marshal(fileStatus(n, name))
		if got := appendStatus(nil, n, name); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%+v is listed as %x, and should be %x (%v)", n, got, want, err)
		}
	}
}
