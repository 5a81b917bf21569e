package storage

import "testing"

func TestParsePath(t *testing.T) {
	for text, want := range map[string]Path{
		"hdfs://nn:8020/a//b/":    {"hdfs", "nn:8020", "/a/b"},
		"HDFS://ns":               {"hdfs", "ns", "/"},
		"hdfs:///a/../b":          {"hdfs", "", "/b"},
		"file:/tmp/log-09:30.txt": {"file", "", "/tmp/log-09:30.txt"},
		"file:///a%20b+c#d?e,f":   {"file", "", "/a%20b+c#d?e,f"},
		"log-09:30.txt":           {Name: "log-09:30.txt"},
		"./a/":                    {Name: "a"},
	} {
		if got, err := ParsePath(text); got != want || err != nil {
			t.Errorf("ParsePath(%q) = %#v, %v; want %#v", text, got, err, want)
		}
	}
}

func FuzzParsePath(f *testing.F) {
	for _, seed := range []string{"hdfs://a:1/b", "file:/x", "./ab:/c", "../a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := ParsePath(text)
		if err != nil {
			return
		}
		if again, err := ParsePath(p.String()); again != p || err != nil {
			t.Errorf("%q parses as %#v, which reads back as %#v, %v", text, p, again, err)
		}
	})
}
