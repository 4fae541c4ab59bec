//go:build unix

package test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/internal/admin"
	"sluice/test/harness"
)

const paidAPI = `
admin: {listen: "127.0.0.1:0", token: s3cret}
limits:
  - {name: key-rate, per: api_key, rate: 1/day, burst: 500}
  - {name: monthly, per: api_key, algorithm: quota, rate: 100/month}
  - {name: reports, per: api_key, rate: 1/day, burst: 5}
plans:
  - {name: free, limits: [key-rate, monthly]}
  - {name: pro, limits: [key-rate, {name: monthly, rate: 5000/month}]}
routes:
  - {path: /, backend: demo, api_key: required}
  - {path: /reports, backend: demo, limits: [reports], cost: 2}
  - {path: /try, backend: demo, api_key: optional}
`

// paidConfig keeps the customers in the given Redis or, without one, in the keys file.
func paidConfig(redisYAML string) string {
	if redisYAML == "" {
		return "api_keys: {usage_path: /usage}" + paidAPI
	}
	return redisYAML + "api_keys: {store: redis, usage_path: /usage}" + paidAPI
}

// A paidSite is an instance with customers. Each answer of its API is held to the OpenAPI file.
type paidSite struct {
	*harness.Sluice
	t *testing.T
}

func startPaid(t *testing.T, config string) paidSite {
	return paidSite{harness.Start(t, config, harness.File("keys.yaml", "keys: []\n")), t}
}

func startReadyPaid(t *testing.T, config string) paidSite {
	s := startPaid(t, config)
	harness.Eventually(t, "readiness", func() bool { return s.Get(s.AdminURL+"/readyz").Status == 200 })
	return s
}

func (s paidSite) api(method, path, body string, status int) string {
	s.t.Helper()
	r := s.Do(method, s.AdminURL+"/api/"+path, body, "Authorization: Bearer s3cret")
	if r.Status != status {
		s.t.Errorf("%s %s %.80s: status %d, want %d: %s", method, path, body, r.Status, status, r.Body)
	}
	expectDescribed(s.t, method, "/api/"+path, r)
	return strings.TrimSpace(r.Body)
}

func decoded[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Errorf("%v: %s", err, text)
	}
	return v
}

func (s paidSite) addKey(id string) admin.NewKey {
	s.t.Helper()
	return decoded[admin.NewKey](s.t, s.api("POST", "customers/"+url.PathEscape(id)+"/keys", "", 201))
}

func (s paidSite) signUp(id string) admin.NewKey {
	s.t.Helper()
	s.api("PUT", "customers/"+url.PathEscape(id), `{"plan": "free"}`, 201)
	return s.addKey(id)
}

func (s paidSite) use(key admin.NewKey, path string, status int) harness.Response {
	s.t.Helper()
	r := s.Get(path, "X-API-Key: "+key.Key)
	if r.Status != status {
		s.t.Errorf("%s with the key %s: status %d, want %d: %s", path, key.Ref, r.Status, status, r.Body)
	}
	return r
}

// await asks at usage_path, which spends no quota.
func (s paidSite) await(key admin.NewKey, status int) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprint("status ", status), func() bool { return s.Get("/usage", "X-API-Key: "+key.Key).Status == status })
}

// run runs a command with the instance's config, and the address that its admin listener got.
func (s paidSite) run(stdin string, args ...string) harness.Result {
	s.t.Helper()
	config := strings.Replace(contentOf(s.t, s.Dir, "config.yaml"), `"127.0.0.1:0"`, strings.TrimPrefix(s.AdminURL, "http://"), 1)
	return harness.RunWith(s.t, harness.Dir(s.Dir), harness.File("command.yaml", config), harness.Stdin(stdin), harness.Args(append(args, "-c", "command.yaml")...))
}

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

func TestCustomersOnEveryTopology(t *testing.T) {
	t.Parallel()
	harness.EachTopology(t, func(t *testing.T, store string) {
		a := startReadyPaid(t, paidConfig(store))
		b := a
		if store != "" {
			b = startReadyPaid(t, paidConfig(store))
		}
		customersLife(t, a, b)
		customersChangeAtOnce(t, a, b)
	})
}

// customersLife makes each change on a, where it holds at once, and waits for it on b.
func customersLife(t *testing.T, a, b paidSite) {
	const id = `Zoë/{x} "${y}": #1`
	path := "customers/" + url.PathEscape(id)
	first := a.signUp(id)
	expectLeft(t, a.use(first, "/", 200), "monthly", 99)

	a.api("PATCH", path, `{"plan": "pro", "limits": [{"name": "key-rate", "burst": 700}, {"name": "reports", "burst": 9}]}`, 200)
	expectLeft(t, a.use(first, "/", 200), "monthly", 4998)
	expectLeft(t, a.use(first, "/reports", 200), "reports", 7) // the request before did not meet it
	expectParts(t, a.use(first, "/usage", 200).Body, "700 at once", "9 at once")

	shown := a.api("PATCH", path, `{"suspended": "The invoice is overdue."}`, 200)
	expectParts(t, a.use(first, "/", 403).Body+a.use(first, "/usage", 403).Body, "The invoice is overdue.")
	b.await(first, 403)
	expectCommand(t, a.run("", "explain", "GET", "/", "-H", "X-API-Key: "+first.Key), 0, "403: the customer is suspended")
	if again := a.api("PUT", path, shown, 200); again != shown || b.api("GET", path, "", 200) != shown {
		t.Errorf("sent back, %s became %s", shown, again)
	}
	a.api("PUT", path, `{"plan": "free"}`, 200)
	expectLeft(t, a.use(first, "/", 200), "monthly", 95)

	second := decoded[admin.NewKey](t, a.api("POST", path+"/keys", `{"expires": "2999-01-01"}`, 201))
	a.api("DELETE", path+"/keys/"+first.Ref, "", 204)
	a.use(first, "/", 401)
	a.use(second, "/", 200)
	b.await(first, 401)
	b.use(second, "/", 200)

	a.api("DELETE", path, "", 204)
	a.use(second, "/", 401)
	a.api("GET", path, "", 404)
	b.await(second, 401)
	if strings.Contains(a.Logs(), first.Key) || strings.Contains(a.Logs(), second.Key) {
		t.Error("a key is in the log")
	}
}

func customersChangeAtOnce(t *testing.T, a, b paidSite) {
	keys := []admin.NewKey{a.signUp("busy"), 12: {}}
	b.await(keys[0], 200)
	var changes sync.WaitGroup
	for i := 1; i < len(keys); i++ {
		changes.Go(func() { keys[i] = []paidSite{a, b}[i%2].addKey("busy") })
	}
	changes.Go(func() { a.api("PATCH", "customers/busy", `{"plan": "pro"}`, 200) })
	changes.Go(func() { b.api("PATCH", "customers/busy", `{"period_start": "2026-01-31"}`, 200) })
	changes.Wait()
	last := decoded[admin.Customer](t, a.api("PATCH", "customers/busy", `{}`, 200))
	if last.Plan != "pro" || last.PeriodStart != "2026-01-31" || len(last.Keys) != len(keys) {
		t.Errorf("a change is lost: %+v", last)
	}
	for _, key := range keys {
		a.use(key, "/", 200)
	}
}

func TestBadCustomerRequestsNameTheFieldAndChangeNothing(t *testing.T) {
	t.Parallel()
	harness.EachStore(t, func(t *testing.T, store string) {
		s := startReadyPaid(t, paidConfig(store))
		s.signUp("acme")
		before := s.api("GET", "export", "", 200)
		for body, want := range map[string]string{
			``:                                 "not a JSON object",
			`{"plan": "pro"`:                   "not a JSON object",
			`{"plan": "pro"} {}`:               "more text follows",
			`{"plam": "pro"}`:                  `unknown field "plam": did you mean "plan"?`,
			`{"plan": "pro", "plan": "free"}`:  "plan: is given twice",
			`{"plan": "gold"}`:                 "plan: no plan has this name: use one of free, pro",
			`{"plan": null}`:                   "plan is missing",
			`{"plan": ["pro"]}`:                "plan: takes one plain value",
			`{"id": "other"}`:                  "id: differs",
			`{"keys": []}`:                     "keys: are not the customer's keys",
			`{"period_start": "2026-02-30"}`:   "period_start: is not a day",
			`{"suspended": "a\r\nb"}`:          "suspended: cannot be a reason",
			`{"suspended": 0}`:                 "suspended: takes text",
			`{"limits": {"monthly": "5/day"}}`: "limits: takes a list",

			`{"limits": [{"name": "montly"}]}`:                       `limits[0].name: no limit is named "montly": did you mean "monthly"?`,
			`{"limits": [{"name": "monthly", "rate": "lots"}]}`:      "limits[0].rate: ",
			`{"limits": [{"name": "monthly", "burst": 5}]}`:          "limits[0].burst: quota does not take burst",
			`{"limits": [{"name": "key-rate", "burst": 1.5}]}`:       "limits[0].burst: ",
			`{"limits": [{"name": "key-rate", "per": "ip"}]}`:        `limits[0]: unknown field "per"`,
			`{"limits": [{"name": "reports", "burst": 1}]}`:          "costs 2, which can never fit",
			`{"limits": [{"name": "monthly"}, {"name": "monthly"}]}`: "limits[1]: \"monthly\" is listed twice",
		} {
			expectParts(t, decoded[admin.ProblemError](t, s.api("PATCH", "customers/acme", body, 400)).Detail, want)
		}
		expectParts(t, s.api("PUT", "customers/a%0Ab", `{"plan": "pro"}`, 400), "id: cannot be an id")
		expectParts(t, s.api("POST", "customers/acme/keys", `{"expires": "2020-01-01"}`, 400), "expires: ", "in the past")
		expectParts(t, s.api("GET", "customers?limit=1001", "", 400), "limit: ")
		s.api("PUT", "customers/acme", `{"plan": "pro"}`+strings.Repeat(" ", 1<<17), 413)
		s.api("PATCH", "customers/nobody", `{"plan": "pro"}`, 404)
		s.api("POST", "customers/nobody/keys", "", 404)
		s.api("DELETE", "customers/acme/keys/0", "", 404)
		if after := s.api("GET", "export", "", 200); after != before {
			t.Errorf("%s became %s", before, after)
		}

		s.Reload(strings.Replace(paidConfig(store), ", token: s3cret", "", 1))
		harness.Eventually(t, "reading without a token", func() bool { return s.Get(s.AdminURL+"/api/customers/acme").Status == 200 })
		for _, call := range []string{"PUT ", "PATCH ", "DELETE ", "POST /keys", "DELETE /keys/0"} {
			method, rest, _ := strings.Cut(call, " ")
			expectParts(t, s.api(method, "customers/acme"+rest, "{}", 403), "admin.token")
		}
		s.api("GET", "export", "", 403)
	})
}

func TestCustomersAreListedInPages(t *testing.T) {
	t.Parallel()
	s := paidSite{harness.Start(t, paidConfig(""), harness.File("keys.yaml",
		"customers: [{id: b-Shop, plan: free}, {id: c, plan: pro}, {id: a-shop, plan: free}, {id: shop, plan: pro}]")), t}
	var ids []string
	for after := ""; ; {
		page := decoded[admin.CustomerPage](t, s.api("GET", "customers?search=SHOP&limit=2&after="+after, "", 200))
		for _, c := range page.Customers {
			ids = append(ids, fmt.Sprint(c.ID, " of ", page.Total))
		}
		if after = page.Next; after == "" {
			break
		}
	}
	if want := []string{"a-shop of 3", "b-Shop of 3", "shop of 3"}; !slices.Equal(ids, want) {
		t.Errorf("got %q, want %q", ids, want)
	}
}

func TestPeriodStartMovesACustomersMonth(t *testing.T) {
	t.Parallel()
	s := startReadyPaid(t, paidConfig(""))
	key := s.signUp("acme")
	today := time.Now().UTC().Truncate(24 * time.Hour)
	end := today.AddDate(0, 0, 10)
	for end.Day() == 1 || end.Day() > 28 {
		end = end.AddDate(0, 0, 1)
	}
	s.api("PATCH", "customers/acme", fmt.Sprintf(`{"period_start": "2020-01-%02d"}`, end.Day()), 200)
	expectLeft(t, s.use(key, "/", 200), "monthly", 99)
	own := decoded[admin.Usage](t, s.api("GET", "clients/acme?limit=monthly", "", 200)).Buckets[0]
	if off := time.Until(end).Seconds() - own.ResetSeconds; own.Remaining != 99 || math.Abs(off) > 600 {
		t.Errorf("got %+v, want 99 left until %s", own, end)
	}
	expectParts(t, s.use(key, "/usage", 200).Body, `"remaining":99`)
}
