package scalar

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A step of a path is a key, or else an index, which is negative for [*].
type step struct {
	key   string
	index int
}

var stepSyntax = regexp.MustCompile(`^(?:\.([^.\[]+)|\['([^']+)'\]|\.?\[(\d{1,9}|\*)\])`)

// parsePath returns nil for what is not a path.
var parsePath = cached(func(path string) ([]step, error) {
	path, ok := strings.CutPrefix(path, "$")
	steps := []step{}
	for ok && path != "" {
		parts := stepSyntax.FindStringSubmatch(path)
		if parts == nil {
			return nil, nil
		}
		index, err := strconv.Atoi(parts[3])
		if err != nil {
			index = -1
		}
		steps, path = append(steps, step{parts[1] + parts[2], index}), path[len(parts[0]):]
	}
	if !ok {
		return nil, nil
	}
	return steps, nil
})

// parseJSON gives null for what is not an object or an array. The standard library
// checks it, since that also limits its nesting.
func parseJSON(document string) gjson.Result {
	if value := gjson.Parse(document); value.Type == gjson.JSON && json.Valid([]byte(document)) {
		return value
	}
	return gjson.Result{}
}

func jsonPath(document, path string) any {
	steps, _ := parsePath(path)
	if steps == nil {
		return nil
	}
	value := parseJSON(document)
	for _, s := range steps {
		switch {
		case s.key != "" && value.IsArray():
			value = gather(value, s.key)
		case s.key != "":
			value = memberOf(value, s.key)
		case !value.IsArray():
			return nil
		case s.index >= 0:
			value = value.Get(strconv.Itoa(s.index))
		case value.Get("#").Int() <= 1: // Hive unwraps one match
			value = value.Get("0")
		}
	}
	return jsonText(value)
}

func jsonMember(document, key string) any { return jsonText(memberOf(parseJSON(document), key)) }

// memberOf takes the last of a repeated key.
func memberOf(object gjson.Result, key string) (found gjson.Result) {
	if object.IsObject() {
		object.ForEach(func(k, v gjson.Result) bool {
			if k.Str == key {
				found = v
			}
			return true
		})
	}
	return found
}

// gather makes one flat array of a member of each object in an array.
func gather(array gjson.Result, key string) gjson.Result {
	var found []string
	for _, object := range array.Array() {
		for _, value := range memberOf(object, key).Array() {
			found = append(found, value.Raw)
		}
	}
	if found == nil {
		return gjson.Result{}
	}
	return gjson.Parse("[" + strings.Join(found, ",") + "]")
}

func jsonText(value gjson.Result) any {
	switch value.Type {
	case gjson.Null:
		return nil
	case gjson.String:
		return strings.ToValidUTF8(value.Str, "?")
	}
	return string(appendJSON(nil, value.Raw))
}

// appendJSON rewrites valid JSON as Jackson would: with no spaces, few escapes and Java's doubles.
func appendJSON(out []byte, raw string) []byte {
	for raw != "" {
		size := 1
		switch c := raw[0]; {
		case c == '"':
			token := gjson.Parse(raw)
			out, size = appendQuoted(out, token), len(token.Raw)
		case c == '-' || '0' <= c && c <= '9':
			token := gjson.Parse(raw)
			if size = len(token.Raw); strings.ContainsAny(token.Raw, ".eE") {
				token.Raw = FloatText(token.Num, 64)
			}
			out = append(out, token.Raw...)
		case c > ' ':
			out = append(out, c)
		}
		raw = raw[size:]
	}
	return out
}

func appendQuoted(out []byte, text gjson.Result) []byte {
	if !strings.Contains(text.Raw, `\`) {
		return append(out, text.Raw...)
	}
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text.Str) // a string always encodes
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}
