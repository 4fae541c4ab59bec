//go:build linux

package main

import (
	"context"
	"regexp"
	"slices"
)

// A row is one table of the report: either a comparison of entrants under
// load, or a measurement of Sluice alone.
type row struct {
	name, about string
	long        bool // runs only when -run names it
	bothCores   bool
	peers       bool   // measure runs nginx and HAProxy too
	tools       []tool // that measure needs, beyond the common ones

	entrants []entrant
	targets  []target

	measure func(context.Context, *stage) error
}

// An entrant is one line of a comparison.
type entrant struct {
	label    string
	program  program
	setup    setup
	load     load
	baseline bool // the other lines get a ratio to this one
}

// A target is what every line of Sluice must reach against one baseline.
type target struct {
	against   string  // the baseline's label
	speed     float64 // the least ratio of requests a second
	redisTime float64 // the greatest ratio of Redis time a request; 0 for none
}

const (
	traefikLabel  = "Traefik"
	releasedLabel = "Released"
	luaLabel      = "nginx + Lua"
)

var (
	perSecond = rule{Name: "second", Count: 100, Unit: "second"}
	perMinute = rule{Name: "minute", Count: 6_000, Unit: "minute"}
	perHour   = rule{Name: "hour", Count: 100_000, Unit: "hour"}
	// ample admits all that one client can send.
	ample = rule{Name: "ample", Count: 1_000_000, Unit: "second"}

	crowd    = load{Connections: 64, Clients: 10_000}
	browsing = load{Connections: 64, Clients: 10_000, Browser: true, Path: "/page"}
)

func limits(rules ...rule) setup { return setup{Limits: rules} }

func rows() []row {
	one := []rule{perSecond}
	both := versus("load/both-cores", "One limit, with every process free to use both cores.", limits(perSecond), crowd)
	page := versus("load/both-cores-page", "A browser's request for a page, likewise.", limits(perSecond), browsing)
	both.bothCores, page.bothCores = true, true
	return slices.Concat(sieges(), []row{
		sinceRelease(1, versus("headline/one-limit", "One limit on a single Redis, 10,000 clients on 64 connections, all admitted.",
			limits(perSecond), crowd, target{traefikLabel, 2.5, 0}, target{luaLabel, 0.85, 0.4})),
		sinceRelease(1, versus("headline/three-limits", "Three limits on each request, all admitted.",
			limits(perSecond, perMinute, perHour), crowd, target{traefikLabel, 3.5, 0}, target{luaLabel, 1.8, 0})),
		sinceRelease(1, versus("headline/far-over", "One client far over its limit of 10 a second, default logging.",
			limits(rule{Name: "second", Count: 10, Unit: "second"}), load{Connections: 64, Clients: 1, Admits: 10},
			target{traefikLabel, 4, 0}, target{luaLabel, 2, 0})),

		sinceRelease(1.25, versus("real/page", "A browser's 14 headers, and a page of 30 KB.", limits(perSecond), browsing)),
		sinceRelease(1.1, versus("real/closing-backend", "A backend without keep-alive.",
			limits(perSecond), load{Connections: 64, Clients: 10_000, Path: "/closing"})),
		sinceRelease(1.2, versus("real/1-connection", "One request at a time.", limits(perSecond), load{Connections: 1, Clients: 10_000})),
		sinceRelease(1, versus("real/new-connections", "A new client connection for each request.",
			limits(perSecond), load{Connections: 64, Clients: 10_000, Reconnect: true})),
		sinceRelease(1, versus("real/post", "A POST of 2 KB.", limits(perSecond), load{Connections: 64, Clients: 10_000, Path: "/upload", Upload: 2048})),

		algorithms("limit/algorithms", "Each algorithm on Redis, beside the token bucket, the only one that Traefik has.", single),
		versus("limit/global", "One hot bucket that all clients share.",
			limits(rule{Name: "all", Per: "global", Count: ample.Count, Unit: "second"}), crowd),

		versus("store/embedded", "One limit counted inside the process, with no Redis.", setup{Limits: one, Store: embedded}, crowd),
		algorithms("store/embedded-algorithms", "Each algorithm inside the process, beside Traefik's token bucket without Redis.", embedded),
		versus("store/cluster", "One limit on a Redis Cluster of three masters.", setup{Limits: one, Store: cluster}, crowd),
		versus("store/1ms-away", "One limit, with a relay on the load's core that adds 1 ms to each trip to Redis.",
			setup{Limits: one, Store: distant}, crowd),

		versus("load/2000-connections", "One limit, 2,000 connections, whose opening is part of each round.", limits(perSecond), load{Connections: 2000, Clients: 10_000}),
		versus("load/million-clients", "A million clients in turn, so each request makes a bucket, in a Redis that already holds a million keys.",
			setup{Limits: []rule{{Name: "hour", Count: 10, Unit: "hour"}}, Store: crowded}, load{Connections: 64, Clients: 1_000_000}),
		sinceRelease(1, both),
		sinceRelease(1, page),

		versus("routes/1k", "1,000 path prefixes under one limit, all in use.", setup{Limits: one, Routes: 1000}, crowd),
		versus("routes/10k", "10,000 path prefixes under one limit, all in use.", setup{Limits: one, Routes: 10_000}, crowd),

		versus("http/tls", "HTTP/1.1 over TLS 1.3, on connections that stay open.", setup{Limits: one, TLS: true}, crowd),
		versus("http/h2", "HTTP/2 over TLS from h2load: one client, 8 connections of 8 streams.",
			setup{Limits: []rule{ample}, TLS: true}, load{Connections: 8, Streams: 8, Clients: 1}),
		versus("http/download", "Responses of 1 MB.", limits(perSecond), load{Connections: 64, Clients: 10_000, Path: "/download"}),
		versus("http/upload", "Requests of 1 MB, from one client.",
			limits(ample), load{Connections: 64, Clients: 1, Path: "/upload", Upload: megabyte}),
		versus("http/access-log", "Every request logged to a file as JSON.", setup{Limits: one, AccessLog: true}, crowd),

		{name: "keys/reload", about: "A key is added to a file of 100,000.", measure: measureReload},
		{name: "keys/one-trip", about: "An address limit, a key's rate and its quota on each request.", measure: measureTrips},
		{name: "backend/fair-queue", about: "A backend of 4 slots at 100 ms; one client keeps 100 requests open.", measure: measureFairness},
		{name: "backend/slow-clients", about: "A backend of 6 slots at 50 ms; 500 slow uploads and 500 slow downloads of 8 MiB.", measure: measureSlowClients},
		{name: "redis/bytes", about: "What a bucket adds to Redis's used_memory after one request.", measure: measureBucketBytes},
		{name: "redis/decisions", about: "Package limit alone, deciding for 10,000 clients, with a core for Redis.", measure: measureDecisions},
		{name: "memory/1m", about: "A million addresses on the embedded store.", measure: measureMemory(1_000_000)},
		{name: "memory/10m", about: "Ten million addresses on the embedded store.", measure: measureMemory(10_000_000), long: true},
		{name: "replay/1m", about: "A million lines of a busy site's log, on one core.", measure: measureReplay(1_000_000)},
		{name: "replay/10m", about: "Ten times the lines, with as many clients active at a time.", measure: measureReplay(1_000_000, 10_000_000), long: true},
		{name: "soak", about: "Full load, with reloads and Redis faults in turn.", measure: measureSoak, long: true},
	}, features())
}

// versus compares Sluice with each peer that can run the setup. With no
// targets given, Sluice must not be behind Traefik.
func versus(name, about string, s setup, l load, targets ...target) row {
	entrants := []entrant{{"Sluice", sluice, s, l, false}, {traefikLabel, traefik, s, l, true}}
	switch s.Store {
	case embedded:
		entrants = append(entrants, entrant{"nginx limit_req", nginx, s, l, true})
	case cluster: // nginx's Redis client does not speak Cluster
	default:
		entrants = append(entrants, entrant{luaLabel, nginx, s, l, true})
	}
	if targets == nil {
		targets = []target{{traefikLabel, 1, 0}}
	}
	return row{name: name, about: about, entrants: entrants, targets: targets}
}

func algorithms(name, about string, store storeKind) row {
	r := row{name: name, about: about, targets: []target{{traefikLabel, 1, 0}}}
	for _, l := range []rule{
		{Algorithm: "token_bucket", Count: 100, Unit: "second"},
		{Algorithm: "leaky_bucket", Count: 100, Unit: "second"},
		{Algorithm: "sliding_window", Count: 6_000, Unit: "minute"},
		{Algorithm: "quota", Count: 1_000_000, Unit: "month"},
		{Algorithm: "concurrency", Count: 100},
	} {
		l.Name = "limit"
		r.entrants = append(r.entrants, entrant{"Sluice, " + l.Algorithm, sluice, setup{Limits: []rule{l}, Store: store}, crowd, false})
	}
	r.entrants = append(r.entrants, entrant{traefikLabel, traefik, setup{Limits: []rule{perSecond}, Store: store}, crowd, true})
	return r
}

// sinceRelease adds the released version to a row, with the speed that Sluice must have against it.
func sinceRelease(speed float64, r row) row {
	old := r.entrants[0]
	old.label, old.program, old.baseline = releasedLabel, released, true
	r.entrants, r.targets = slices.Insert(r.entrants, 1, old), append(r.targets, target{releasedLabel, speed, 0})
	return r
}

func (r row) enters(p program) bool {
	return slices.ContainsFunc(r.entrants, func(e entrant) bool { return e.program == p })
}

// narrow drops the entrants whose program does not match, and reports whether
// anything is left to run.
func (r row) narrow(only *regexp.Regexp) (row, bool) {
	if r.measure != nil {
		return r, only.MatchString(string(sluice)) || r.peers && (only.MatchString(string(nginx)) || only.MatchString(string(haproxy)))
	}
	r.entrants = slices.DeleteFunc(r.entrants, func(e entrant) bool { return !only.MatchString(string(e.program)) })
	return r, len(r.entrants) > 0
}
