package proxy

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"sluice/internal/logging"
	"sluice/limit"
	"sluice/proxy/policy"
	"sluice/proxy/request"
)

func refusedEvent(t testing.TB) (*Event, *applied) {
	table := tableOf(t, policy.Route{Backend: "demo", Rules: []*policy.Rule{ruleOf(t, limit.Spec{Name: "per-ip"}, "1/day")}})
	e := &Event{Outcome: OutcomeRefused, Request: request.From(httptest.NewRequest(http.MethodGet, "/a/page?n=1", nil), time.Now())}
	table.Match(&e.Request, &e.Match)
	e.Match.Charges[0].State.Refused = true
	return e, &applied{Config: Config{Table: table}}
}

func TestChallengesCrowdOutNoRefusal(t *testing.T) {
	core, lines := observer.New(zap.InfoLevel)
	log := newRequestLog(zap.New(core))
	e, config := refusedEvent(t)
	e.Outcome = OutcomeChallenged
	for range 1000 {
		log.request(e, config)
	}
	e.Outcome = OutcomeRefused
	log.request(e, config)
	log.flush()
	if n := lines.FilterMessage("request").Len(); n != 11 || lines.FilterField(zap.Int64("count", 990)).Len() != 1 {
		t.Errorf("%d access lines of %d, want 10 challenges, the refusal, and a count of the rest", n, lines.Len())
	}
}

func BenchmarkAccessLine(b *testing.B) {
	out := logging.New(io.Discard, false, zap.InfoLevel)
	out.AllowWaiting(true)
	log := newRequestLog(out.Logger)
	e, config := refusedEvent(b)
	config.Access = AccessAll
	b.ReportAllocs()
	for b.Loop() {
		log.request(e, config)
	}
}
