package format

import (
	"fmt"
	"io"
	"sync"
	"testing"
	"time"
)

func TestFoldersReadBackTheSame(t *testing.T) {
	type keys struct {
		Text *string   `partition:"true"`
		Rate float64   `partition:"true" format:"1.234,5"`
		Hour time.Time `partition:"true" format:"2006-01-02 15:04:05"`
	}
	type record struct {
		Key   keys
		Value int
	}
	folder, midnight := Folder[record](true), time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	reader, _ := newRecord[record](nil, true)
	var tasks sync.WaitGroup
	for range 4 { // they share the function
		tasks.Go(func() {
			for c := range 256 {
				text := `\` + string([]byte{byte(c)})
				name := folder(record{Key: keys{&text, 1.234, midnight}})
				got, _, _, err := reader.For(File{Name: fmt.Sprintf("/out/%s/part-0", name)})
				if err != nil || got.Key.Text == nil || *got.Key.Text != text || got.Key.Rate != 1.234 || !got.Key.Hour.Equal(midnight) {
					t.Errorf("%q gave %+v, %v", name, got, err)
				}
			}
		})
	}
	tasks.Wait()
}

func tsvError[T any]() error {
	_, err := NewTSV[T](io.Discard)
	return err
}

func TestTSVDropsNoPartitionField(t *testing.T) {
	type sale struct {
		Item string
		City string `partition:"true"`
	}
	checkError(t, tsvError[*sale](), "pointer to a struct with partition fields")
	checkError(t, tsvError[struct{ Sales [2]sale }](), "array of structs with partition fields")
	checkError(t, tsvError[struct {
		Item string
		City []byte `partition:"true"`
	}](), "partition folders", "City")
}

func TestTSVIsNotReadWithADecimalComma(t *testing.T) {
	_, err := NewCSV[struct {
		Price *float64 `format:"1.234,5"`
	}](Dialect{Raw: true}, nil)
	checkError(t, err, "Price", "decimal point")
}
