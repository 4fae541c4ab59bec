//go:build unix

package test

import (
	"fmt"
	"strings"
	"testing"

	"sluice/internal/admin"
	"sluice/internal/customers"
	"sluice/test/harness"
	"sluice/test/redistest"
)

func (s paidSite) awaitCustomers(what string, ok func(customers.Status) bool) {
	s.t.Helper()
	harness.Eventually(s.t, what, func() bool { return ok(*decoded[admin.Status](s.t, s.api("GET", "status", "", 200)).Customers) })
}

func (s paidSite) awaitLost(n int) {
	s.t.Helper()
	s.awaitCustomers(fmt.Sprint(n, " lost"), func(c customers.Status) bool { return c.Up && c.Lost == n })
}

func TestCustomersOutliveARedisThatComesBackEmpty(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	config := paidConfig(harness.RedisYAML("single", redis.URL()))
	a, b := startReadyPaid(t, config), startReadyPaid(t, config)
	acme, bolt := a.signUp("acme"), a.signUp("bolt")
	b.await(bolt, 200)
	if stored := fmt.Sprint(redis.Client.HGetAll(t.Context(), "sluice:customers").Val()); !strings.Contains(stored, acme.Ref) || strings.Contains(stored, acme.Key) {
		t.Errorf("Redis should hold the hash alone: %s", stored)
	}

	redis.Kill()
	a.awaitCustomers("the outage", func(c customers.Status) bool { return !c.Up })
	a.use(acme, "/", 200)
	a.api("PATCH", "customers/acme", `{"plan": "pro"}`, 503)
	fresh := startPaid(t, config)
	expectUnready := func() {
		t.Helper()
		fresh.use(acme, "/", 503)
		fresh.use(acme, "/try", 503)
		fresh.api("GET", "customers/acme", "", 503)
		if got := []int{fresh.Get("/try").Status, fresh.Get(fresh.AdminURL + "/readyz").Status}; got[0] != 200 || got[1] != 503 {
			t.Errorf("without a key, and /readyz: %v", got)
		}
	}
	expectUnready()

	redis.Restart()
	a.awaitLost(2)
	a.WaitLog("Redis has lost customers")
	adminAwaitMetrics(t, a.Sluice, "sluice_customers_lost 2")
	fresh.WaitLog("Redis has lost customers that another instance has")
	expectUnready()
	expectCommand(t, a.run("", "customers", "export"), 0, `"id":"acme"`, bolt.Ref)
	expectCommand(t, a.run("", "keys", "add", "acme", "--plan", "free"), 1, "sluice customers restore")

	late := a.signUp("late")
	a.api("PATCH", "customers/bolt", `{"suspended": true}`, 200)
	b.await(bolt, 403)
	b.use(late, "/", 200)
	b.use(acme, "/", 200)

	expectCommand(t, b.run("", "customers", "restore"), 0, "Wrote 1 customer back")
	a.awaitLost(0)
	fresh.await(acme, 200)
	fresh.use(bolt, "/", 403)
}

func TestAnOlderRedisBringsBackNoRevokedKey(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	s := startReadyPaid(t, paidConfig(harness.RedisYAML("single", redis.URL())))
	revoked, deleted := s.signUp("acme"), s.signUp("gone")
	backup := redis.Client.Dump(t.Context(), "sluice:customers").Val()
	s.api("DELETE", "customers/acme/keys/"+revoked.Ref, "", 204)
	s.api("DELETE", "customers/gone", "", 204)
	orderRedis(t, redis, "RESTORE", "sluice:customers", 0, backup, "REPLACE")
	s.awaitLost(2)

	s.use(s.addKey("acme"), "/", 200)
	s.use(revoked, "/", 401)
	s.use(deleted, "/", 401)
	s.api("POST", "restore", "", 200)
	s.awaitLost(0)
	if r := s.run("", "customers", "export"); r.Stderr != "" || strings.Count(r.Stdout, "sha256") != 1 || strings.Contains(r.Stdout, revoked.Ref) {
		t.Errorf("Redis should hold the new key alone: %+v", r)
	}
}

func TestACustomerWhosePlanOrLimitIsGoneIsNotUnlimited(t *testing.T) {
	t.Parallel()
	config := paidConfig(harness.RedisYAML("single", redistest.Start(t).URL()))
	s := startReadyPaid(t, config)
	key := s.signUp("acme")
	s.api("PATCH", "customers/acme", `{"limits": [{"name": "key-rate", "burst": 900}, {"name": "reports", "burst": 9}]}`, 200)
	s.Reload(strings.NewReplacer("rate: 1/day, burst: 500", "algorithm: sliding_window, rate: 7/day", "name: reports", "name: exports", "[reports]", "[exports]").Replace(config))
	expectLeft(t, s.use(key, "/", 200), "key-rate", 6)

	renamed := strings.Replace(config, "name: free", "name: basic", 1)
	expectParts(t, saveConfig(t, s.Sluice, renamed+"listen: 127.0.0.1:0\n"), harness.ReloadFailed, "still have the plan")
	s.use(key, "/", 200)

	other := startReadyPaid(t, renamed)
	other.use(key, "/", 503)
	other.WaitLog("a plan that the config lacks")
	other.api("PATCH", "customers/acme", `{"plan": "basic"}`, 200)
	other.use(key, "/", 200)
}

func TestCustomersNeedThreeMoreCommandsInTheACL(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	orderRedis(t, redis, "ACL", "SETUSER", "sluice", "on", ">pw", "~sluice:*", "+@all", "-@hash")
	s := startPaid(t, strings.Replace(paidConfig(harness.RedisYAML("single", "redis://sluice:pw@"+redis.Addr)), "api_key: optional", "api_key: optional, limits: [reports]", 1))
	s.WaitLog("needs +hmget +hset +hscan")
	expectLeft(t, s.Get("/try"), "reports", 4)
	expectNoOutage(t, s.Sluice)

	orderRedis(t, redis, "ACL", "SETUSER", "sluice", "+hmget", "+hset", "+hscan")
	s.awaitCustomers("a copy", func(c customers.Status) bool { return c.Ready })
	s.use(s.signUp("acme"), "/", 200)
}
