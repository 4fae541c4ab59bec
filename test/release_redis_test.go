//go:build unix

package test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"sluice/test/harness"
	"sluice/test/redistest"
)

// releaseAlgorithms are those whose counts outlast a request.
var releaseAlgorithms = []string{"token_bucket", "leaky_bucket", "sliding_window", "quota"}

func TestReleaseRedisStateOpensWhole(t *testing.T) {
	t.Parallel()
	program, store := releasedProgram(t), harness.RedisYAML("single", redistest.Start(t).URL())
	counts := slices.Concat(releaseBuckets("c", "", releaseAlgorithms...), releaseBuckets("a-long-name-", "", "token_bucket"))
	bans := releaseBuckets("b", "ban: 20000h", releaseAlgorithms...)
	old := releaseSite(t, store, slices.Concat(counts, bans), 3, program)
	for _, b := range slices.Concat(counts, bans) {
		b.expect(t, "the release spends 3 of 5", old, 200, 2)
	}
	for _, b := range bans {
		requireStatus(t, b.String()+": the release starts a ban", b.get(old, ""), 429)
	}
	stopRelease(t, old)

	today := releaseSite(t, store, counts, 3)
	for _, b := range counts {
		b.expect(t, "today's version finds no room for 3 more", today, 429, 2)
	}
	// There is room for a cost of 1, so only the stored ban can refuse it.
	today = releaseSite(t, store, bans, 1)
	for _, b := range bans {
		r := b.get(today, "")
		if wait, _ := strconv.Atoi(r.Header.Get("Retry-After")); r.Status != 429 || wait < 19999*3600 || wait > 20000*3600 {
			t.Errorf("%s: today's version answers %d with Retry-After %d, want 429 with the release's ban of 20000 hours", b, r.Status, wait)
		}
	}
}

// releaseACL starts a Redis with the least user that the released manual gives, and returns that user's URL.
func releaseACL(t *testing.T) string {
	manual := contentOf(t, harness.Released(t).Source, "docs/fleet.md")
	var command []any
	for word := range strings.FieldsSeq(regexp.MustCompile(`(?m)^ACL SETUSER sluice .*`).FindString(manual)) {
		command = append(command, word)
	}
	redis := redistest.Start(t)
	if err := redis.Client.Do(t.Context(), command...).Err(); err != nil {
		t.Fatalf("%v: %v", command, err)
	}
	return "redis://sluice:PASSWORD@" + redis.Addr
}

func TestReleaseSharesRedisWithToday(t *testing.T) {
	t.Parallel()
	for user, startRedis := range map[string]func(*testing.T) string{
		"default user":               func(t *testing.T) string { return redistest.Start(t).URL() },
		"user with the released ACL": releaseACL,
	} {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			store := harness.RedisYAML("single", startRedis(t))
			t.Run("in turn", func(t *testing.T) { releaseSharesInTurn(t, store) })
			t.Run("at once", func(t *testing.T) { releaseSharesAtOnce(t, store) })
		})
	}
}

func releaseSharesInTurn(t *testing.T, store string) {
	counts, slots := releaseBuckets("c", "refund_on: [404]", releaseAlgorithms...), releaseBuckets("s", "", "concurrency")
	all := slices.Concat(counts, slots)
	old, today := releaseSite(t, store, all, 3, releasedProgram(t)), releaseSite(t, store, all, 3)
	for _, b := range counts {
		// Only one cost of 3 fits in 5, so each step needs the refund before it.
		for i, s := range []*harness.Sluice{today, old} {
			if got := b.get(s, "status=404").Status; got != 404 {
				t.Errorf("%s: %s: status %d, want 404", b, []string{"today's version charges and refunds", "the release sees today's refund"}[i], got)
			}
		}
		b.expect(t, "today's version sees the release's refund", today, 200, 2)
		b.expect(t, "the release sees today's charge", old, 429, 2)
	}
	for _, b := range slots {
		b.holdSlot(t, old)
		if got := b.holdSlot(t, today).Get("X-RateLimit-Remaining"); got != "3" {
			t.Errorf("%s: today's version sees the release's slot: %q left, want 3", b, got)
		}
		b.expect(t, "the release sees today's slot", old, 200, 2)
	}
	releaseExpectNoOutage(t, old, today)
}

// holdSlot starts a request that lasts until the test ends, and returns its answer's headers.
func (b releaseBucket) holdSlot(t *testing.T, s *harness.Sluice) http.Header {
	t.Helper()
	target, headers := b.request("hold")
	r, err := http.ReadResponse(dialSocket(t, s.Addr).get(target, headers...).in, nil)
	if err != nil || r.StatusCode != http.StatusOK {
		t.Fatalf("%s: a request got no slot: %v, %v", b, r, err)
	}
	return r.Header
}

func releaseSharesAtOnce(t *testing.T, store string) {
	config := store + fmt.Sprintf(`
limits:
  - {name: token_bucket, rate: 1/day, burst: 50, refund_on: [404]}
  - {name: sliding_window, algorithm: sliding_window, rate: 50/day, refund_on: [404]}
  - {name: quota, algorithm: quota, rate: 50/year, refund_on: [404]}
routes:
  - {path: /token_bucket, backend: %[1]q, limits: [token_bucket]}
  - {path: /sliding_window, backend: %[1]q, limits: [sliding_window]}
  - {path: /quota, backend: %[1]q, limits: [quota]}`, releaseBackend(t))
	both := []*harness.Sluice{harness.Start(t, config, releasedProgram(t)), harness.Start(t, config)}
	// send spreads 8 senders over both versions, and counts the 200s. Each sender asks for the statuses in turn.
	send := func(path string, statuses ...int) int64 {
		var admitted atomic.Int64
		var senders sync.WaitGroup
		for i := range 8 {
			senders.Go(func() {
				for _, status := range statuses {
					if both[i%2].Get(fmt.Sprint(path, "?status=", status)).Status == 200 {
						admitted.Add(1)
					}
				}
			})
		}
		senders.Wait()
		return admitted.Load()
	}
	for _, path := range []string{"/token_bucket", "/sliding_window", "/quota"} {
		if got := send(path, 200, 404, 404, 200, 404, 200); got != 24 {
			t.Errorf("%s: the two versions admitted %d among refunded requests, want all 24", path, got)
		}
		if got := send(path, slices.Repeat([]int{200}, 8)...); got != 26 {
			t.Errorf("%s: the two versions then admitted %d of 64, want the 26 left of 50", path, got)
		}
	}
	releaseExpectNoOutage(t, both[0], both[1])
}

func releaseExpectNoOutage(t *testing.T, old, today *harness.Sluice) {
	t.Helper()
	for name, s := range map[string]*harness.Sluice{"the release": old, "today's version": today} {
		if line := regexp.MustCompile(`.*redis is down.*`).FindString(s.Logs()); line != "" {
			t.Errorf("%s stopped counting in Redis: %s", name, line)
		}
	}
}
