package thrift

import (
	"bytes"
	"encoding/hex"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/howdah-dev/howdah/internal/auth/sasl"
)

type inner struct {
	Text string `thrift:"1"`
}

type outer struct {
	On    bool              `thrift:"1"`
	Small int16             `thrift:"2"`
	Inner *inner            `thrift:"3"`
	List  []inner           `thrift:"4"`
	Pairs map[string]string `thrift:"5"`
	Empty string            `thrift:"6"`
}

var sample = outer{On: true, Small: -1, Inner: &inner{"é"}, List: []inner{{}}, Pairs: map[string]string{"k": ""}}

func TestEncoding(t *testing.T) {
	const want = "020001 01  060002 ffff  0c0003 0b0001 00000002 c3a9 00  0f0004 0c 00000001 00  0d0005 0b0b 00000001 00000001 6b 00000000  00"
	data := Append(nil, sample)
	if got := hex.EncodeToString(data); got != strings.ReplaceAll(want, " ", "") {
		t.Errorf("encoded as %s", got)
	}
	var again outer
	if err := Unmarshal(data, &again); err != nil || !cmp.Equal(again, sample) {
		t.Errorf("decoded as %+v, %v", again, err)
	}
	var other inner // whose field 1 has another type, and which lacks the rest
	if err := Unmarshal(data, &other); err != nil || other.Text != "" {
		t.Errorf("with unknown fields: %+v, %v", other, err)
	}
}

func TestMessagesHaveALimit(t *testing.T) {
	var wire bytes.Buffer
	conn := NewConn(&wire, &wire, 100)
	for _, size := range []int{50, 50, 100} {
		if err := conn.Send(Header{"m", Call, 7}, Fields{1: strings.Repeat("x", size)}); err != nil {
			t.Fatal(err)
		}
		var text, absent string
		fields := Fields{1: &text, 2: &absent}
		h, err := conn.Receive(func(Header) Fields { return fields })
		if size == 100 && !errors.Is(err, ErrTooLarge) || size < 100 && (err != nil || len(text) != size || len(fields) != 1 || h != Header{"m", Call, 7}) {
			t.Errorf("%d bytes: %v, %v, %v", size, h, fields, err)
		}
	}
}

func TestLogin(t *testing.T) {
	for _, protection := range sasl.AnyProtection {
		for _, password := range []string{"right", "wrong"} {
			near, far := net.Pipe()
			only := []sasl.Protection{protection}
			go func() {
				defer far.Close()
				conn, err := NewLink(far).Accept(func(string) (sasl.Mechanism, []byte, error) {
					server := sasl.NewDigestServer(sasl.Service{Server: "s"}, only, func(string) ([]byte, error) { return []byte("right"), nil })
					return server, server.Challenge(), nil
				})
				if err == nil {
					_ = NewConn(conn, conn, 0).Send(Header{Method: "m"}, Fields{1: strings.Repeat("x", 200_000)})
				}
			}()
			var text string
			conn, err := NewLink(near).LogIn(sasl.DigestMD5, sasl.NewDigestClient(sasl.Service{Server: "s"}, only, "ann", []byte(password)), true)
			if err == nil {
				_, err = NewConn(conn, conn, 1<<20).Receive(func(Header) Fields { return Fields{1: &text} })
			}
			if password == "right" && len(text) != 200_000 || password == "wrong" && !errors.Is(err, ErrRefused) {
				t.Errorf("%v with the %s password: %d bytes, %v", protection, password, len(text), err)
			}
			near.Close()
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(Append(nil, sample))
	f.Add([]byte("\x0f\x00\x04\x0c\x7f\xff\xff\xff"))
	f.Add(bytes.Repeat([]byte("\x0c\x00\x09"), 1000))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second outer
		if Unmarshal(data, &first) != nil {
			return
		}
		encoded := Append(nil, first)
		if err := Unmarshal(encoded, &second); err != nil || !bytes.Equal(encoded, Append(nil, second)) {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
