package wire

import (
	"errors"
	"testing"
)

func TestOnlyTheJobsOwnProcessesConnect(t *testing.T) {
	secret, served := NewSecret(), make(chan Hello, 2)
	listener, err := secret.Listen("127.0.0.1", func(c *Conn) {
		defer c.Close()
		hello, _ := Receive[Hello](c)
		served <- hello
	})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()

	if _, err := NewSecret().Dial(t.Context(), listener.Addr().String()); !errors.Is(err, ErrStranger) {
		t.Errorf("dialling with another job's secret gave %v", err)
	}
	c, err := secret.Dial(t.Context(), listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if err := Send(c, Hello{Executor: 7}); err != nil {
		t.Fatal(err)
	}
	if first := <-served; first.Executor != 7 {
		t.Errorf("the first connection served said %+v, so the stranger was let in", first)
	}
}

func TestListensOnLoopbackOnly(t *testing.T) {
	if listener, err := NewSecret().Listen("0.0.0.0", nil); err == nil {
		listener.Close()
		t.Error("listened on every interface")
	}
}
