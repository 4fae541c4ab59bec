package metrics

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"sluice/limit"
	"sluice/proxy"
	"sluice/proxy/policy"
	"sluice/proxy/route"
)

// newTable has a route, and a limit on it, for each name.
func newTable(t testing.TB, names ...string) *policy.Table {
	t.Helper()
	var config policy.Config
	for _, name := range names {
		l, err := limit.New(limit.Spec{Name: name, Rate: limit.Rate{Count: 1, Period: time.Second}})
		if err != nil {
			t.Fatal(err)
		}
		rule := policy.NewRule(l, policy.RuleSpec{})
		config.Rules = append(config.Rules, rule)
		config.Routes = append(config.Routes, policy.Route{Route: route.Route{Name: name, Path: "/" + name}, Backend: "demo", Rules: []*policy.Rule{rule}})
	}
	table, err := policy.NewTable(config)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func monitorOf(table **policy.Table) *Monitor {
	m := NewMonitor()
	m.Follow(func() *policy.Table { return *table })
	return m
}

// newEvent is a request on the table's route of that index.
func newEvent(table *policy.Table, index int, outcome proxy.Outcome) *proxy.Event {
	rt := &table.Config().Routes[index]
	charge := policy.Charge{Charge: limit.Charge{Limit: rt.Rules[0].Limit, Client: "203.0.113.7", Cost: 1}, Rule: rt.Rules[0], Asked: true}
	e := &proxy.Event{
		Match:   policy.Match{Route: rt, Charges: policy.Charges{charge}},
		Outcome: outcome, Status: 200, Duration: 30 * time.Millisecond,
	}
	if outcome == proxy.OutcomeRefused {
		e.Status, e.Match.Charges[0].State.Refused = 429, true
	}
	return e
}

func TestReloadsKeepCountsByNameAndDropTheRest(t *testing.T) {
	table := newTable(t, "kept", "gone")
	m := monitorOf(&table)
	onKept, onGone := newEvent(table, 0, proxy.OutcomeRefused), newEvent(table, 1, proxy.OutcomeForwarded)
	m.Observe(onKept)
	m.Observe(onGone)

	table = newTable(t, "new", "kept")
	m.Observe(newEvent(table, 0, proxy.OutcomeForwarded)) // before Reloaded is called
	m.Observe(onKept)                                     // both began before the reload
	m.Observe(onGone)

	s, want := m.current(), []string{"kept", "new"}
	if routes, limits := slices.Sorted(maps.Keys(s.routes)), slices.Sorted(maps.Keys(s.limits)); !slices.Equal(routes, append([]string{""}, want...)) || !slices.Equal(limits, want) {
		t.Errorf("routes %v and limits %v, want %v", routes, limits, want)
	}
	if kept, added := m.Limit("kept").Refused, m.Limit("new").Requests; kept != 2 || added != 1 {
		t.Errorf("kept has %d refusals and new %d requests, want 2 and 1", kept, added)
	}
	if got := m.history.total(); got != (Traffic{Admitted: 3, Refused: 2}) {
		t.Errorf("the total is %+v", got)
	}
}

func TestWindowsMoveWithTime(t *testing.T) {
	table := newTable(t, "site")
	synctest.Test(t, func(t *testing.T) {
		m := monitorOf(&table)
		go m.AdvanceWindows(t.Context())
		time.Sleep(1500 * time.Millisecond)
		m.Observe(newEvent(table, 0, proxy.OutcomeRefused))
		m.Observe(newEvent(table, 0, proxy.OutcomeBackendError))
		time.Sleep(2 * time.Second)
		if got, want := m.history.window(), []Traffic{{}, {Refused: 1, Failed: 1}, {}}; !slices.Equal(got, want) {
			t.Errorf("the window is %v, want %v", got, want)
		}
		time.Sleep((windowSeconds - 4) * time.Second)
		if len(m.refused.top(1)) != 1 {
			t.Error("the refused client left the window early")
		}
		time.Sleep(3 * time.Second)
		if !slices.Equal(m.history.window(), make([]Traffic, windowSeconds)) || len(m.refused.top(1)) != 0 {
			t.Error("old requests are still in the window")
		}
	})
}

// expectSeries compares the lines of a scrape that start with one of the prefixes.
func expectSeries(t *testing.T, h http.Handler, prefixes []string, want string) {
	t.Helper()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	got := "\n"
	for line := range strings.Lines(w.Body.String()) {
		if slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(line, p) }) {
			got += line
		}
	}
	if got != want {
		t.Errorf("got:%swant:%s", got, want)
	}
}

func TestHistogramBoundsAreInclusive(t *testing.T) {
	table := newTable(t, "a")
	m, e := monitorOf(&table), newEvent(table, 0, proxy.OutcomeForwarded)
	for _, e.Duration = range []time.Duration{time.Millisecond, 2 * time.Millisecond, time.Minute, time.Hour} {
		m.Observe(e)
	}
	const name = "sluice_request_duration_seconds"
	series := []string{name + "_sum", name + "_count"}
	for _, bound := range []string{"0.001", "0.0025", "30", "60"} {
		series = append(series, name+`_bucket{route="a",le="`+bound+`"}`)
	}
	expectSeries(t, m.Handler("", zap.NewNop()), series, `
sluice_request_duration_seconds_bucket{route="a",le="0.001"} 1
sluice_request_duration_seconds_bucket{route="a",le="0.0025"} 2
sluice_request_duration_seconds_bucket{route="a",le="30"} 2
sluice_request_duration_seconds_bucket{route="a",le="60"} 3
sluice_request_duration_seconds_sum{route="a"} 3660.003
sluice_request_duration_seconds_count{route="a"} 4
`)
}

func TestSeriesBeforeTheFirstRequest(t *testing.T) {
	table := newTable(t, "a")
	further := prometheus.NewCounter(prometheus.CounterOpts{Name: "further_total"})
	expectSeries(t, monitorOf(&table).Handler("", zap.NewNop(), further), []string{"further", "sluice_limit", "sluice_req", "sluice_resp"}, `
further_total 0
sluice_limit_costs_missing_total{limit="a"} 0
sluice_limit_refusals_total{limit="a",mode="enforced"} 0
sluice_limit_refusals_total{limit="a",mode="shadow"} 0
sluice_limit_requests_total{limit="a"} 0
sluice_requests_total{outcome="backend_error",route="a"} 0
sluice_requests_total{outcome="forwarded",route="a"} 0
sluice_requests_total{outcome="refused",route="a"} 0
sluice_requests_total{outcome="unavailable",route="a"} 0
`)
}

// workloads are an admitted request, one client that is refused again and again,
// and a flood in which every refused client is new.
func workloads(t testing.TB) map[string]func(i int) {
	names := make([]string, 100)
	for i := range names {
		names[i] = "route-" + strconv.Itoa(i)
	}
	clients := make([]string, 1<<16)
	for i := range clients {
		clients[i] = "198.18." + strconv.Itoa(i>>8) + "." + strconv.Itoa(i&255)
	}
	table := newTable(t, names...)
	m := monitorOf(&table)
	admitted, refused, stranger := newEvent(table, 7, proxy.OutcomeForwarded), newEvent(table, 7, proxy.OutcomeRefused), newEvent(table, 7, proxy.OutcomeRefused)
	return map[string]func(int){
		"admitted": func(int) { m.Observe(admitted) },
		"refused":  func(int) { m.Observe(refused) },
		"flood": func(i int) {
			stranger.Match.Charges[0].Client = clients[i%len(clients)]
			m.Observe(stranger)
		},
	}
}

func TestObserveAllocatesNothing(t *testing.T) {
	for name, observe := range workloads(t) {
		i := 0
		if n := testing.AllocsPerRun(1000, func() { i++; observe(i) }); n != 0 {
			t.Errorf("%s: %v allocations a request", name, n)
		}
	}
}

func BenchmarkObserve(b *testing.B) {
	all := workloads(b)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		observe := all[name]
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				observe(i)
			}
		})
	}
	b.Run("refused on every core", func(b *testing.B) {
		observe := all["refused"]
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				observe(0)
			}
		})
	})
}
