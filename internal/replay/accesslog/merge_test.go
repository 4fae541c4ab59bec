package accesslog

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A hit is a request in a generated log.
type hit struct {
	at   time.Duration
	path string
}

func logText(hits []hit) string {
	var b strings.Builder
	for _, h := range hits {
		fmt.Fprintf(&b, "192.0.2.1 - - [%s] \"GET %s HTTP/1.1\" 200 512\n", time.Unix(1767397800, 0).Add(h.at).Format(time.RFC3339Nano), h.path)
	}
	return b.String()
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// series returns a request for each second in a range. Its path is that second, after a tag.
func series(tag string, from, to int) (hits []hit) {
	for s := from; s < to; s++ {
		hits = append(hits, hit{time.Duration(s) * time.Second, "/" + tag + strconv.Itoa(s)})
	}
	return hits
}

func paths(hits []hit) (paths []string) {
	for _, h := range hits {
		paths = append(paths, h.path)
	}
	return paths
}

// merge returns the paths in the order of their replay, and the most requests that ever waited.
func merge(t *testing.T, logs ...[]hit) (m *merger, order []string, mostHeld int) {
	t.Helper()
	var sources []*source
	for _, hits := range logs {
		s, err := openSource(Log{Reader: strings.NewReader(logText(hits))}, new(progress))
		if err != nil {
			t.Fatal(err)
		}
		sources = append(sources, s)
	}
	m = &merger{emit: func(entries []Entry) error {
		mostHeld = max(mostHeld, m.held)
		for _, e := range entries {
			order = append(order, e.Target)
		}
		return nil
	}}
	if err := m.run(sources); err != nil {
		t.Fatal(err)
	}
	return m, order, mostHeld
}

func TestLinesFiveMinutesBehindAreSorted(t *testing.T) {
	t.Parallel()
	var log, want []hit
	for s := range 1000 {
		log = slices.Concat(log, series("a", s+300, s+301), series("a", s+300, s+301), series("b", s, s+1))
	}
	want = slices.Clone(log)
	slices.SortStableFunc(want, func(a, b hit) int { return int(a.at - b.at) })
	m, order, _ := merge(t, log)
	equal(t, "order", order, paths(want))
	equal(t, "late", m.late, 0)
}

func TestRotatedLogsAreReadInTurn(t *testing.T) {
	t.Parallel()
	// Each shares a second with the next.
	a, b, c := series("a", 0, 1001), series("b", 1000, 2001), series("c", 2000, 3000)
	for _, logs := range [][][]hit{{a, b, c}, {c, b, a}, {b, nil, c, a}} {
		_, order, held := merge(t, logs...)
		equal(t, "order", order, paths(slices.Concat(a, b, c)))
		if held > maxDisorder+4*linesPerRead {
			t.Errorf("%d requests waited at once", held)
		}
	}
}

func TestLogsOfSeveralServersAreInterleaved(t *testing.T) {
	t.Parallel()
	a, b := series("a", 0, 1500), series("b", 1, 1500)
	want := []string{"/a0"}
	for i := range b {
		want = append(want, a[i+1].path, b[i].path)
	}
	for _, logs := range [][][]hit{{a, b}, {b, a}} {
		_, order, _ := merge(t, logs...)
		equal(t, "order", order, want)
	}
}

func TestWildTimesDisturbNoOtherLine(t *testing.T) {
	t.Parallel()
	future, past := series("future", 1e8, 1e8+1), series("past", -1e6, -1e6+1)
	a := slices.Concat(series("a", 0, 7*linesPerRead-1), future, series("a", 7*linesPerRead-1, 900), past, series("a", 900, 1000))
	m, order, _ := merge(t, a, series("b", 0, 1000))
	equal(t, "late and jumps", []int64{m.late, m.jumps}, []int64{1, 0})
	equal(t, "requests", len(order), 2002)
	equal(t, "last", order[2001], future[0].path)
}
