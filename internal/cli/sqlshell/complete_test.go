package sqlshell

import (
	"context"
	"strings"
	"testing"

	"github.com/howdah-dev/howdah/internal/catalog"
)

type shop struct{}

func (shop) Database() string                            { return "default" }
func (shop) Databases(context.Context) ([]string, error) { return []string{"default", "old"}, nil }

func (shop) Tables(_ context.Context, database string) ([]string, error) {
	return map[string][]string{"default": {"items", "orders"}, "old": {"sales"}}[database], nil
}

func (shop) Columns(_ context.Context, _, table string) (columns []catalog.Column, _ error) {
	for _, name := range map[string][]string{"orders": {"id", "item"}, "items": {"in stock", "i\x1b", "price"}, "sales": {"day"}}[table] {
		columns = append(columns, catalog.Column{Name: name})
	}
	return columns, nil
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"SELECT * FROM o|": "old orders", "select * from old.|": "sales", "use |": "default old", "desc i|": "items",
		"select i| from orders": "id item", "select i| from orders o, items": "`in stock` id item",
		"select * from orders o join items as x on x.p|": "price", "select o.| from items, orders o": "id item",
		"select * from orders; select d| from old.sales": "day", "select * from orders\nwhere it|": "item",
		"SELE|": "SELECT", "select collect_l|": "collect_list", "select\n|": " ",
	} {
		before, after, _ := strings.Cut(line, "|")
		if _, words := complete(t.Context(), shop{}, before, after); strings.Join(words, " ") != want {
			t.Errorf("%q offers %q, want %s", line, words, want)
		}
	}
}
