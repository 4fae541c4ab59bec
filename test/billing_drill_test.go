//go:build unix

package test

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sluice/internal/admin"
	"sluice/test/harness"
	"sluice/test/redistest"
)

const billingDrillConfig = `
admin: {listen: "127.0.0.1:0", token: s3cret}
api_keys: {store: redis, usage_path: /usage}
limits:
  - {name: daily, per: api_key, algorithm: quota, rate: 60/day, timezone: Drill, refund_on: [5xx], cost_from: "header:X-Units", warn_at: [50%%, 100%%]}
plans:
  - {name: free, limits: [daily]}
  - {name: pro, limits: [{name: daily, rate: 1000000/day}]}
routes:
  - {backend: %q, api_key: required, cost: 2}
`

// zoneWithMidnightAt returns a time zone file (RFC 8536) in which a day ends at that moment.
func zoneWithMidnightAt(moment time.Time) string {
	const day = 24 * 60 * 60
	offset := int32(day/2 - (moment.Unix()+day/2)%day)
	counts, _ := binary.Append(nil, binary.BigEndian, []int32{0, 0, 0, 0, 1, 4, offset})
	return "TZif" + string(make([]byte, 16)) + string(counts) + "\x00\x00DRL\x00"
}

// A billingDrill is three instances under load, and the units that their backend has recorded.
type billingDrill struct {
	gates     [3]sync.RWMutex // a request holds its instance's for reading
	instances [3]paidSite
	answered  atomic.Int64

	mu       sync.Mutex
	calls    int64
	recorded map[string]int64
}

// ServeHTTP fails every fifth call, and charges the others from 1 to 3 units.
func (d *billingDrill) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.calls++; d.calls%5 == 0 {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	units := 1 + d.calls%3
	d.recorded[r.Header.Get("X-Sluice-Key-Id")] += units
	w.Header().Set("X-Units", fmt.Sprint(units))
}

// load sends each key's requests to each instance, until stop is called.
func (d *billingDrill) load(keys []admin.NewKey) (stop func()) {
	var stopped atomic.Bool
	var clients sync.WaitGroup
	for i := range d.instances {
		for _, key := range keys {
			clients.Go(func() {
				for ; !stopped.Load(); time.Sleep(25 * time.Millisecond) {
					d.gates[i].RLock()
					d.instances[i].Get("/", "X-API-Key: "+key.Key)
					d.gates[i].RUnlock()
					d.answered.Add(1)
				}
			})
		}
	}
	return func() {
		stopped.Store(true)
		clients.Wait()
	}
}

func (d *billingDrill) letRun(t *testing.T) {
	enough := d.answered.Load() + 200
	harness.Eventually(t, "more requests", func() bool { return d.answered.Load() >= enough })
}

func (d *billingDrill) restart(i int, config string) {
	d.gates[i].Lock()
	defer d.gates[i].Unlock()
	d.instances[i] = d.instances[i].restarted(config)
}

func (d *billingDrill) sumOf(metric string) (sum int64) {
	for _, s := range d.instances {
		found := regexp.MustCompile(`(?m)^` + metric + `\S* (\d+)$`).FindStringSubmatch(s.Get(s.AdminURL + "/metrics").Body)
		if found == nil {
			s.t.Fatalf("there is no metric %s", metric)
		}
		n, _ := strconv.ParseInt(found[1], 10, 64)
		sum += n
	}
	return sum
}

func TestExportedUsageIsWhatTheBackendRecorded(t *testing.T) {
	t.Parallel()
	harness.Binary(t) // built before the day's end is set
	d := &billingDrill{recorded: map[string]int64{}}
	backend, hook, redis := httptest.NewServer(d), startReceiver(t), redistest.Start(t, "--appendonly", "yes", "--appendfsync", "no")
	t.Cleanup(backend.Close)
	config := harness.RedisYAML("single", redis.URL()) + hook.yaml + fmt.Sprintf(billingDrillConfig, backend.URL)
	midnight := time.Now().Add(7 * time.Second)
	for i := range d.instances {
		dir := t.TempDir()
		d.instances[i] = paidSite{harness.Start(t, config, harness.Dir(dir), harness.File("Drill", zoneWithMidnightAt(midnight)), harness.Env("ZONEINFO="+dir)), t}
	}
	first := d.instances[0]
	harness.Eventually(t, "readiness", func() bool { return first.Get(first.AdminURL+"/readyz").Status == 200 })
	keys := []admin.NewKey{first.signUp("small"), first.signUp("granted"), first.signUp("upgraded"), first.signUp("large")}
	first.api("PATCH", "customers/large", `{"plan": "pro"}`, 200)
	for _, s := range d.instances {
		s.await(keys[3], 200)
	}

	stop := d.load(keys)
	defer stop()
	d.letRun(t)
	for _, s := range d.instances {
		s.grant("granted", `{"limit": "daily", "units": 100}`, "order-1", 200)
	}
	first.api("PATCH", "customers/upgraded", `{"plan": "pro"}`, 200)
	for i := range d.instances {
		d.restart(i, config)
	}
	d.letRun(t)
	time.Sleep(time.Until(midnight.Add(-500 * time.Millisecond)))
	redis.Kill()
	time.Sleep(time.Until(midnight))
	d.letRun(t)
	redis.Restart()
	harness.Eventually(t, "the outage's end", func() bool { return d.sumOf("sluice_store_up") == 3 })
	d.letRun(t)
	stop()

	// A call that Redis's death left without an answer is not repeated. Each client had
	// at most one such request, which is off by no more than its cost.
	const mostUnanswered = 3 * 3
	var export admin.UsageExport
	harness.Eventually(t, "the export to match the backend's records", func() bool {
		export = decoded[admin.UsageExport](t, d.instances[1].api("GET", "usage?from=2020-01-01", "", 200))
		used := map[string]int64{}
		for _, p := range export.Usage {
			used[p.Customer] += p.Used
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		for id, units := range d.recorded {
			if max(units-used[id], used[id]-units) > mostUnanswered {
				return false
			}
		}
		t.Logf("exported %v, recorded %v", used, d.recorded)
		return len(d.recorded) == len(keys)
	})
	for _, p := range export.Usage {
		if !p.Start.Equal(midnight.Truncate(time.Second)) && !p.End.Equal(midnight.Truncate(time.Second)) {
			t.Errorf("%s has a period from %v to %v", p.Customer, p.Start, p.End)
		}
		for _, percent := range []int64{50, 100} {
			if name := fmt.Sprintf("%s %d %d", p.Customer, p.Start.Unix(), percent); p.Used*100 >= *p.Allowed*percent {
				hook.await(t, "the event "+name, func() bool { return hook.taken[name] > 0 })
			}
		}
	}
	hook.expectOneIDEach(t)
}
