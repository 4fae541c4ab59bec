package cost

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// none stands for a cost that is missing or unreadable.
const none = -1

func parse(t testing.TB, values ...string) Source {
	t.Helper()
	source, err := Parse(values...)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func finish(m Meter, end End) int64 {
	if cost, ok := m.Finish(end); ok {
		return cost
	}
	return none
}

func TestSourcesSayWhatTheyAreAndNeed(t *testing.T) {
	s := parse(t, " header: x-cost ", "json:[a.b, c | d.#.e]", "bytes", "json:f", "time")
	if want := "header:X-Cost + json:a.b + json:c|d.#.e + json:f + bytes + time"; s.String() != want {
		t.Errorf("spelt %q", s)
	}
	if want := "the response's header or trailer X-Cost plus a.b plus c or d.#.e plus f in the response's JSON " +
		"plus the bytes of the response's body plus the backend's milliseconds"; s.Describe() != want {
		t.Errorf("described as %q", s.Describe())
	}
	if !slices.Equal(s.Hidden(), []string{"X-Cost"}) || !s.ReadsBody() || parse(t, "header:A", "bytes", "time").ReadsBody() {
		t.Errorf("hides %q and reads the body: %v", s.Hidden(), s.ReadsBody())
	}
}

func TestBadSourcesAreNamed(t *testing.T) {
	for values, want := range map[string]string{
		"":                                       "the list is empty",
		"tokens":                                 `"tokens" is not a source of costs`,
		"time:ms":                                "is not a source of costs",
		"header:":                                "needs a header's name",
		"header:content-length":                  "write bytes",
		"json":                                   "needs a path",
		"json:a..b":                              "needs a path",
		"json:$.a":                               "needs a path",
		"json:a[0]":                              "needs a path",
		"json:a|":                                "needs a path",
		"json:" + strings.Repeat("a.", 12) + "a": "more than 12 names",
		"json:a json:b|a":                        `"json:b|a" is given twice`,
		"header:a header:A":                      "is given twice",
	} {
		if _, err := Parse(strings.Fields(values)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", values, err, want)
		}
	}
}

func TestCostInAHeaderOrTrailer(t *testing.T) {
	for _, c := range []struct {
		header, trailer []string
		want            int64
	}{
		{[]string{"12"}, nil, 12},
		{[]string{"0"}, nil, 0},
		{nil, []string{"7"}, 7},
		{[]string{"12"}, []string{"0"}, 0},
		{[]string{"1, 2", "0.5"}, nil, 4},
		{nil, nil, none},
		{[]string{""}, nil, none},
		{[]string{"5", "-3"}, nil, none},
		{[]string{"NaN"}, nil, none},
		{[]string{"18446744073709551615"}, nil, none},
		{[]string{"12"}, []string{"many"}, none},
	} {
		header := http.Header{"X-Cost": c.header}
		m := parse(t, "header:x-cost").Meter(header)
		clear(header)
		if got := finish(m, End{Trailer: http.Header{"X-Cost": c.trailer}}); got != c.want {
			t.Errorf("header %q, trailer %q: got %d, want %d", c.header, c.trailer, got, c.want)
		}
	}
}

func TestSizeTimeAndSums(t *testing.T) {
	for values, want := range map[string]int64{
		"bytes":                           1000,
		"time":                            21,
		"bytes time header:X-Cost json:n": 1000 + 21 + 300 + 4,
		"json:n json:absent":              4,
		"bytes json:absent":               none,
		"time header:Absent":              none,
	} {
		m := parse(t, strings.Fields(values)...).Meter(http.Header{"X-Cost": {"300"}})
		_, _ = m.Write([]byte(`{"n":4}`))
		if got := finish(m, End{BodySize: 1000, Duration: 20*time.Millisecond + 1}); got != want {
			t.Errorf("%s: got %d, want %d", values, got, want)
		}
	}
}
