package sasl

import (
	"bytes"
	"errors"
	"testing"
)

var service = Service{"hdfs", "0"}

func newServer(offered ...Protection) *DigestServer {
	return NewDigestServer(service, offered, func(string) ([]byte, error) { return []byte("right"), nil })
}

func login(server *DigestServer, password string, accepted ...Protection) (*DigestClient, error) {
	client := NewDigestClient(service, accepted, "ann", []byte(password))
	response, _, err := client.Step(server.Challenge())
	if err != nil {
		return nil, err
	}
	proof, _, err := server.Step(response)
	if err != nil {
		return nil, err
	}
	_, _, err = client.Step(proof)
	return client, err
}

func TestLayersProtectMessages(t *testing.T) {
	message := []byte("the sales of January")
	for _, protection := range []Protection{Integrity, Privacy} {
		for _, fault := range []string{"none", "changed", "repeated", "reflected", "short"} {
			server := newServer(AnyProtection...)
			client, err := login(server, "right", protection)
			if err != nil {
				t.Fatal(err)
			}
			sender, receiver := client.Layer(), server.Layer()
			wrapped, _ := sender.Wrap(message)
			if bytes.Contains(wrapped, message) != (protection == Integrity) {
				t.Errorf("%v sends %q", protection, wrapped)
			}
			switch fault {
			case "changed":
				wrapped[3] ^= 1
			case "repeated":
				_, _ = receiver.Unwrap(bytes.Clone(wrapped))
			case "reflected":
				receiver = sender
			case "short":
				wrapped = wrapped[:5]
			}
			got, err := receiver.Unwrap(wrapped)
			if fault == "none" && !bytes.Equal(got, message) || fault != "none" && !errors.Is(err, ErrTampered) {
				t.Errorf("%v, %s: %q, %v", protection, fault, got, err)
			}
		}
	}
}

func TestLoginsThatMustFail(t *testing.T) {
	if _, err := login(newServer(Authentication), "wrong", Authentication); !errors.Is(err, ErrWrongPassword) {
		t.Errorf("a wrong password: %v", err)
	}
	if _, err := login(newServer(Authentication), "right", Privacy); err == nil {
		t.Error("a client that needs privacy did without")
	}
	strict, client := newServer(Privacy), NewDigestClient(service, AnyProtection, "ann", []byte("right"))
	response, _, _ := client.Step(bytes.Replace(strict.Challenge(), []byte("auth-conf"), []byte("auth"), 1))
	if _, _, err := strict.Step(response); err == nil {
		t.Error("a server that needs privacy did without")
	}
	if _, done, err := client.Step([]byte("rspauth=0")); done || err == nil {
		t.Error("a server that does not know the password was believed")
	}
}

func FuzzResponse(f *testing.F) {
	response, _, _ := NewDigestClient(service, AnyProtection, "ann", []byte("right")).Step(newServer(Privacy).Challenge())
	f.Add(response)
	f.Fuzz(func(t *testing.T, response []byte) {
		if _, done, _ := newServer(AnyProtection...).Step(response); done {
			t.Error("a response to another challenge was accepted")
		}
	})
}
