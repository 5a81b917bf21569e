package bind_test

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/howdah-dev/howdah/internal/sql/bind/bindtest"
)

func (e engine) answer(expression string) (bindtest.Answer, error) {
	types, rows, err := e.query("SELECT " + expression + " FROM edge")
	if err != nil {
		return bindtest.Answer{}, err
	}
	answer := bindtest.Answer{Type: types.Fields[0].Type.String()}
	for _, row := range rows {
		answer.Values = append(answer.Values, row.([]any)[0])
	}
	return answer.Brief(), nil
}

func show(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func TestExpressionsMeanWhatHiveAndSparkMean(t *testing.T) {
	e, cases := newEngine(t), bindtest.Cases()
	records, err := bindtest.Records()
	check(t, err)
	counts := map[string]int{}
	for i, c := range cases {
		if i >= len(records) || records[i].SQL != c.SQL {
			t.Fatalf("%s has no recorded answer; see docs/compatibility.md", c.SQL)
		}
		spark, hive := records[i].Spark, records[i].HiveAnswer()
		got, err := e.answer(c.SQL)
		asSpark, asHive := err == nil && bindtest.Same(got.Values, spark.Values), err == nil && bindtest.Same(got.Values, hive.Values)
		follows := "neither"
		switch typedAsSpark, typedAsHive := asSpark && got.Type == spark.Type, asHive && got.Type == regexp.MustCompile(`(var)?char\(\d+\)`).ReplaceAllString(hive.Type, "string"); {
		case !typedAsSpark && !typedAsHive:
		case asSpark && (asHive || hive.Type == ""):
			follows = ""
		case asSpark:
			follows = "spark"
		default:
			follows = "hive"
		}
		if follows != c.Follows {
			t.Errorf("%s follows %q, not %q; error: %v\nHowdah %s\nSpark  %s\nHive   %s", c.SQL, follows, c.Follows, err, show(got), show(spark), show(hive))
		}
		counts[map[[2]bool]string{{true, true}: "both", {true, false}: "only Spark", {false, true}: "only Hive"}[[2]bool{asSpark, asHive}]]++
	}
	t.Logf("of %d expressions, the answer is that of: %v", len(cases), counts)
}
