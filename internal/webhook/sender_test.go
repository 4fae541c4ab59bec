//go:build unix

package webhook

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/zap"

	"sluice/internal/redisconn"
	"sluice/test/redistest"
	"sluice/test/testkit"
)

func newEvent(id string, now time.Time) Event {
	return Event{ID: id, Created: now, Forget: now.Add(time.Hour), Body: []byte(`{}`)}
}

func eachOutbox(t *testing.T, test func(*testing.T, Outbox)) {
	t.Run("file", func(t *testing.T) { test(t, InFile(filepath.Join(t.TempDir(), "events"))) })
	t.Run("redis", func(t *testing.T) {
		conn, err := redisconn.Open(redisconn.Options{URL: redistest.Start(t).URL(), Timeout: 10 * time.Second})
		testkit.Must(t, err)
		defer conn.Close()
		test(t, InRedis(conn))
	})
}

func expectDue(t *testing.T, o Outbox, now time.Time, want int) []Event {
	t.Helper()
	events, err := o.Take(t.Context(), now)
	if testkit.Must(t, err); len(events) != want {
		t.Fatalf("%d events are due, want %d", len(events), want)
	}
	return events
}

func TestOutboxTakesAnIDOnceAndLeasesIt(t *testing.T) {
	eachOutbox(t, func(t *testing.T, o Outbox) {
		now := time.Now()
		testkit.Must(t, o.Add(t.Context(), []Event{newEvent("a", now)}))
		testkit.Must(t, o.Add(t.Context(), []Event{newEvent("a", now.Add(-time.Second)), newEvent("b", now)}))
		expectDue(t, o, now, 2)
		expectDue(t, o, now.Add(lease-time.Second), 0)
		for _, e := range expectDue(t, o, now.Add(lease), 2) {
			testkit.Must(t, o.Remove(t.Context(), e))
		}
		testkit.Must(t, o.Add(t.Context(), []Event{newEvent("a", now)}))
		expectDue(t, o, now.Add(time.Hour), 0)
	})
}

func TestEventIsRetriedForADay(t *testing.T) {
	receiver := httptest.NewServer(http.RedirectHandler("/elsewhere", http.StatusFound))
	defer receiver.Close()
	target, _ := url.Parse(receiver.URL)
	eachOutbox(t, func(t *testing.T, o Outbox) {
		start, s := time.Now(), NewSender(o, zap.NewNop())
		s.SetEndpoint(&Endpoint{URL: target})
		testkit.Must(t, o.Add(t.Context(), []Event{newEvent("a", start)}))
		var last time.Duration
		for age := time.Duration(0); age < 30*time.Hour; age += 30 * time.Minute {
			if s.deliverDue(t.Context(), start.Add(age)) > 0 {
				last = age
			}
		}
		if want := (Stats{Failed: 26, Abandoned: 1}); s.Stats() != want || last != retryFor {
			t.Errorf("the last attempt came after %v, with %+v", last, s.Stats())
		}
	})
}

func TestFileOutboxSurvivesHalfALineAndAMissingFolder(t *testing.T) {
	now, path := time.Now(), filepath.Join(t.TempDir(), "later", "events")
	o := InFile(path)
	testkit.Must(t, o.Add(t.Context(), []Event{newEvent("a", now)}))
	if events, err := o.Take(t.Context(), now); len(events) != 1 || err == nil {
		t.Fatalf("without a folder, Take gives %d events and the error %v", len(events), err)
	}
	testkit.Must(t, os.Mkdir(filepath.Dir(path), 0o700))
	expectDue(t, o, now, 0)
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(path, append(text, `{"id":"c","bo`...), 0o600))
	testkit.Must(t, InFile(path).Add(t.Context(), []Event{newEvent("b", now)}))
	expectDue(t, InFile(path), now, 2)
}
