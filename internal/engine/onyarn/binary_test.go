//go:build unix

package onyarn

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestDigestFollowsARebuild(t *testing.T) {
	name, memos := filepath.Join(t.TempDir(), "job"), t.TempDir()
	for _, content := range []string{"first build", "other build"} {
		if err := os.WriteFile(name+".new", []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(name+".new", name); err != nil {
			t.Fatal(err)
		}
		file, err := os.Open(name)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		for range 2 { // computed, then remembered
			if got, err := digestOf(file, name, memos); got != fmt.Sprintf("%x", sha256.Sum256([]byte(content))) {
				t.Errorf("%q has digest %s, %v", content, got, err)
			}
		}
	}
}
