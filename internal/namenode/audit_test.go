package namenode

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/howdah-dev/howdah/internal/ipc"
)

func TestHugePathHidesNoLaterCallFromTheAuditLog(t *testing.T) {
	dir := t.TempDir()
	audit := newAuditLog(dir)
	audit.file.(*lumberjack.Logger).MaxSize = 1
	call := &ipc.Call{User: "alice"}
	audit.note(call, "getFileInfo", strings.Repeat("/", 3<<19), nil)
	audit.note(call, "delete", "/next", nil)
	if err := audit.close(); err != nil {
		t.Fatal(err)
	}
	if text, err := os.ReadFile(filepath.Join(dir, "audit.log")); !bytes.HasSuffix(text, []byte(` cmd=delete src="/next"`+"\n")) {
		t.Errorf("the log ends with %q, %v", text[max(0, len(text)-100):], err)
	}
}

func TestAuditLogQuotesEveryCharacterAsGoDoes(t *testing.T) {
	texts := []string{"", "a\xffb", "\xed\xa0\x80"}
	for r := range rune(0x11000) {
		texts = append(texts, "/é"+string(r))
	}
	for _, text := range texts {
		if got := string(appendQuoted(nil, text)); got != strconv.Quote(text) {
			t.Fatalf("%q is quoted as %s", text, got)
		}
	}
}
