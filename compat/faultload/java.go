package main

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// A jvm runs java/Puppet.java, which makes Apache's client do as it is told.
type jvm struct{ address string }

func startJava(argv []string) (jvm, error) {
	command := exec.Command(argv[0], argv[1:]...)
	command.Stderr = os.Stderr
	_, inErr := command.StdinPipe() // it ends when we do
	out, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr, command.Start()); err != nil {
		return jvm{}, err
	}
	port, err := bufio.NewReader(out).ReadString('\n')
	go func() { log.Fatal("the JVM has ended: ", command.Wait()) }()
	return jvm{"127.0.0.1:" + strings.TrimSpace(port)}, err
}

func (j jvm) client() client {
	conn, err := net.Dial("tcp", j.address)
	must(err)
	return javaClient{conn, bufio.NewReader(conn)}
}

type javaClient struct {
	conn    net.Conn
	replies *bufio.Reader
}

func (c javaClient) ask(words ...any) (string, error) {
	_, err := fmt.Fprintln(c.conn, words...)
	must(err)
	line, err := c.replies.ReadString('\n')
	must(err)
	switch verdict, rest, _ := strings.Cut(strings.TrimSpace(line), " "); verdict {
	case "ok":
		return rest, nil
	case "missing":
		return "", fs.ErrNotExist
	case "exists":
		return "", fs.ErrExist
	default:
		return "", errors.New(rest)
	}
}

func (c javaClient) tell(words ...any) error {
	_, err := c.ask(words...)
	return err
}

func (javaClient) language() string { return "Java" }
func (c javaClient) create(path string, blockSize int64) error {
	return c.tell("create", path, blockSize)
}
func (c javaClient) append(path string) error { return c.tell("append", path) }
func (c javaClient) sync() error              { return c.tell("sync") }
func (c javaClient) close() error             { return c.tell("close") }
func (c javaClient) abandon()                 { _ = c.tell("abandon") } // nothing is promised
func (c javaClient) remove(path string) error { return c.tell("remove", path) }

func (c javaClient) write(data []byte) error {
	return c.tell("write", base64.StdEncoding.EncodeToString(data))
}

func (c javaClient) rename(from, to string, overwrite bool) error {
	return c.tell("rename", from, to, overwrite)
}

func (c javaClient) recoverLease(path string) (bool, error) {
	closed, err := c.ask("recover", path)
	return closed == "true", err
}

func (c javaClient) read(path string) ([]byte, error) {
	text, err := c.ask("read", path)
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(text)
}

func (c javaClient) list(dir string) (map[string]int64, error) {
	text, err := c.ask("list", dir)
	files := map[string]int64{}
	for entry := range strings.FieldsSeq(text) {
		name, size, _ := strings.Cut(entry, "=")
		files[name], _ = strconv.ParseInt(size, 10, 64) // a zero would fail the check
	}
	return files, err
}
