package cost

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

var (
	asJSON   = http.Header{"Content-Type": {"application/json"}}
	asLines  = http.Header{"Content-Type": {"application/x-ndjson"}}
	asEvents = http.Header{"Content-Type": {"Text/Event-Stream; charset=utf-8"}}
)

// measure writes the body in pieces of one size.
func measure(s Source, header http.Header, body string, size int) int64 {
	m := s.Meter(header)
	for piece := range slices.Chunk([]byte(body), size) {
		_, _ = m.Write(piece)
	}
	return finish(m, End{})
}

func expect(t *testing.T, s Source, header http.Header, body string, want int64) {
	t.Helper()
	for _, size := range []int{1, 2, 3, 7, 64, len(body) + 1} {
		if got := measure(s, header, body, size); got != want {
			t.Errorf("%s in pieces of %d of %.300q: got %d, want %d", s, size, body, got, want)
			return
		}
	}
}

func TestValuesInJSON(t *testing.T) {
	for value, want := range map[string]int64{
		`12`: 12, `0`: 0, `1.2e3`: 1200, `0.001`: 1, `1e-12`: 1, `2.5`: 3, `"42"`: 42, `1000000000000000`: Max,
		`[1,2,null,"3"]`: 6, `[[1,2],[3]]`: 6, `[0.1,2.7,0.2]`: 3,
		`null`: none, `-1`: none, `1e16`: none, `1e999`: none, `true`: none, `"many"`: none, `""`: none, `[]`: none,
		`{"n":1}`: none, `[1,-1]`: none, `[1,{}]`: none, `[1e15,1]`: none,
		"0." + strings.Repeat("1", 999):                                 none,
		"[1," + strings.Repeat("[", 99) + strings.Repeat("]", 99) + "]": none,
	} {
		expect(t, parse(t, "json:u.n"), asJSON, `{"u":{"n":`+value+`}}`, want)
	}
}

func TestPathsInJSON(t *testing.T) {
	for _, c := range []struct {
		path, body string
		want       int64
	}{
		{"u.n", "\ufeff {\r\n\t\"u\" : { \"n\" : 5\r\n} }\r\n", 5},
		{"u.n", `{"\u0075":{"n":5}}`, 5},
		{"u.n", `{"u":{"n":1,"n":5}}`, 5},
		{"u.n", `{"u":{"n":5},"x":{"u":{"n":1}},"n":1,"u.n":1,"uu":{"n":1}}`, 5},
		{"u.n", `{"u":{"n":5},"text":"\"},\"u\":{\"n\":1}\\","y":["]}\\\"",{"u":{"n":1}}]}`, 5},
		{"u.n", `{"x":"u","y":{"n":1},"u":[{"n":1}]}`, none},
		{"u.n", `{"u":{"n":5}}` + "\n" + `{"u":null}` + "\n" + `{"u":{"n":null}}`, 5},
		{"u.n", "\x1e" + `{"u":{"n":9}}` + "\n\x1e" + `{"u":{"n":5}}`, 5},
		{"u.n", `[{"u":{"n":9}},{"u":{"n":5}},{}]`, 5},
		{"u.n", `{"u":{"n":12`, none},
		{"u.n", `The model says {"u":{"n":1}}`, none},
		{"u.n", `{"u":{"n":1}} says the model`, none},
		{"u.n", ``, none},
		{"d.#.n", `{"d":[{"n":100}]} {"d":[{"n":1},{},{"n":[2,3]}]}`, 6},
		{"d.#.n", `{"d":{"#":{"n":1},"":{"n":1}}}`, none},
		{"#.n", `[{"n":1},{"n":2}]`, 3},
		{"d.1.n", `{"d":[{"n":1},{"n":2},{"n":4}]}`, 2},
		{"d.1", `{"d":{"1":8}}`, 8},
		{"a|b.a", `{"b":{"a":9}} {"a":5}`, 5},
		{"[a,b]", `{"a":9,"b":1} {"a":5}`, 6},
		{"[a,b]", `{"a":5,"b":-1}`, none},
	} {
		expect(t, parse(t, "json:"+c.path), asJSON, c.body, c.want)
	}
}

func TestEventStreams(t *testing.T) {
	for _, body := range []string{
		"\ufeffdata:{\"n\":5}\n\n",
		"data: {\"n\":9}\n\ndata: {\"n\":5}",
		"data: {\"n\":\n: comment\ndata: 5\ndata: }\n\n",
		"data: {\"n\":5}\n\n: {\"n\":1}\nid: {\"n\":1}\ndatum: {\"n\":1}\n data: {\"n\":1}\n\n",
		"data: {\"broken\":[\"\\\n\ndata: {\"n\":5}\n\ndata: text {\"n\":1}\n\ndata: [DONE]\n\n",
	} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			expect(t, parse(t, "json:n"), asEvents, strings.ReplaceAll(body, "\n", lineEnd), 5)
		}
	}
}

func TestACompressedBodyIsUnreadable(t *testing.T) {
	expect(t, parse(t, "json:n"), http.Header{"Content-Encoding": {"gzip"}}, `{"n":5}`, none)
	expect(t, parse(t, "json:n"), http.Header{"Content-Encoding": {"identity"}}, `{"n":5}`, 5)
}

func TestTheMostPathsAreAllFollowed(t *testing.T) {
	var values, fields []string
	for i := range maxPaths {
		values, fields = append(values, fmt.Sprint("json:n", i)), append(fields, fmt.Sprintf(`"n%d":1`, i))
	}
	expect(t, parse(t, values...), asJSON, "[{"+strings.Join(fields, ",")+"}]", maxPaths)
	if _, err := Parse(append(values, "json:more")...); err == nil {
		t.Error("a path too many was accepted")
	}
}

func TestUsageAfterMegabytesTakesNoMemory(t *testing.T) {
	m := parse(t, "json:usage.n").Meter(asJSON)
	for _, part := range [][3]string{
		{`{"image":"`, `AAAA`, `",`}, {`"`, `name`, `":1,`}, {`"vector":[`, `0.1,`, `0],`}, {`"deep":`, `[[[[`, ``}, {``, `]]]]`, `,`},
	} {
		piece := bytes.Repeat([]byte(part[1]), 8<<10)
		_, _ = m.Write([]byte(part[0]))
		if n := testing.AllocsPerRun(40, func() { _, _ = m.Write(piece) }); n > 0 {
			t.Errorf("%v allocations for a piece of %s", n, part[1])
		}
		_, _ = m.Write([]byte(part[2]))
	}
	_, _ = m.Write([]byte(`"usage":{"n":5}}`))
	if got := finish(m, End{}); got != 5 {
		t.Errorf("got %d", got)
	}
}

func BenchmarkJSON(b *testing.B) {
	const usage = `"usage":{"prompt_tokens":9,"completion_tokens":900,"total_tokens":909}}`
	for name, c := range map[string]struct {
		header http.Header
		body   string
	}{
		"chat": {asJSON, `{"id":"c1","model":"m","choices":[{"index":0,"message":{"role":"assistant","content":"` +
			strings.Repeat(`A sentence of the answer, with a \"quoted\" word and a line's end after it.\n`, 52) + `"}}],` + usage},
		"embedding": {asJSON, `{"data":[{"embedding":[` + strings.Repeat("-0.01234567,", 333) + `0]}],` + usage},
		"events": {asEvents, strings.Repeat(`data: {"id":"c1","model":"m","choices":[{"index":0,"delta":{"content":"word"}}],"usage":null}`+"\n\n", 42) +
			"data: {" + usage + "\n\n"},
	} {
		source, body := parse(b, "json:usage.total_tokens"), []byte(c.body)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				m := source.Meter(c.header)
				_, _ = m.Write(body)
				if got := finish(m, End{}); got != 909 {
					b.Fatal(got)
				}
			}
		})
	}
}
