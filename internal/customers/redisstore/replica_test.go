//go:build unix

package redisstore

import (
	"fmt"
	"testing"
	"time"

	"sluice/internal/redisconn"
	"sluice/test/redistest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// filled returns a Redis with several pages of customers, and a replica that has not read it.
func filled(t *testing.T) (*redistest.Server, *replica) {
	server := redistest.Start(t)
	conn, err := redisconn.Open(redisconn.Options{URL: server.URL(), Timeout: time.Minute})
	must(t, err)
	t.Cleanup(conn.Close)
	entries := make([]entry, 4*readPage)
	for i := range entries {
		entries[i] = onPlan(fmt.Sprint(i), "free")
	}
	must(t, writeAll(t.Context(), conn, entries))
	return server, newReplica(conn)
}

func onPlan(id, plan string) entry { return entry{id: id, line: id + "\t" + plan + "\t\t\t\t"} }

func catchUp(t *testing.T, r *replica) {
	t.Helper()
	for {
		p, err := r.step(t.Context(), false)
		if must(t, err); p.caughtUp {
			return
		}
	}
}

func expectCopy(t *testing.T, r *replica, plans string, lost int) {
	t.Helper()
	if got := fmt.Sprint(r.index.CustomersByPlan()); got != plans || r.countLost() != lost {
		t.Errorf("got %s with %d lost, want %s with %d", got, r.countLost(), plans, lost)
	}
}

func TestChangesArriveDuringAScan(t *testing.T) {
	t.Parallel()
	_, r := filled(t)
	for step := range 3 {
		if step == 2 {
			must(t, writeAll(t.Context(), r.conn, []entry{onPlan("new", "pro"), {id: "7"}}))
		}
		_, err := r.step(t.Context(), false)
		must(t, err)
	}
	if r.cursor == "" || r.index.Line("new") == "" {
		t.Errorf("at cursor %q the new customer is %q", r.cursor, r.index.Line("new"))
	}
	catchUp(t, r)
	expectCopy(t, r, "map[free:1999 pro:1]", 0)
}

func TestACopyThatFellBehindTheLogMissesNoDeletion(t *testing.T) {
	t.Parallel()
	server, r := filled(t)
	catchUp(t, r)
	must(t, writeAll(t.Context(), r.conn, []entry{{id: "7"}, onPlan("8", "pro")}))
	must(t, server.Client.HSet(t.Context(), "sluice:customers", "log:2001", "22001 1 x").Err())
	catchUp(t, r)
	expectCopy(t, r, "map[free:1998 pro:1]", 0)
}

func TestAScanThatSkipsCustomersIsNotTakenForWhole(t *testing.T) {
	t.Parallel()
	_, r := filled(t)
	for range 2 {
		_, err := r.step(t.Context(), false)
		must(t, err)
	}
	r.cursor = ""
	if p, err := r.step(t.Context(), false); p.caughtUp || err == nil {
		t.Errorf("got %+v, %v", p, err)
	}
	catchUp(t, r)
	expectCopy(t, r, "map[free:2000]", 0)
}

func TestAnOwnChangeThatAFailoverDropsCountsAsLost(t *testing.T) {
	t.Parallel()
	_, r := filled(t)
	catchUp(t, r)
	dropped := onPlan("7", "pro")
	dropped.version = r.at.version + 1
	must(t, r.keepOwn(dropped))
	expectCopy(t, r, "map[free:1999 pro:1]", 0)
	catchUp(t, r)
	expectCopy(t, r, "map[free:1999 pro:1]", 1)
	must(t, writeAll(t.Context(), r.conn, r.unconfirmed()))
	catchUp(t, r)
	expectCopy(t, r, "map[free:1999 pro:1]", 0)
}
