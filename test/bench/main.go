//go:build linux

// Bench measures Sluice beside its last release, Traefik, nginx and HAProxy, and prints Markdown tables.
//
//	go run ./test/bench                       # every usual row
//	go run ./test/bench -list
//	go run ./test/bench -run headline         # one limit, three limits, one client far over
//	go run ./test/bench -run '10m|soak'       # the long rows, which run only when asked for
//	go run ./test/bench -run headline -only sluice -profile cpu.pprof
//
// It needs Linux, two cores, and taskset, wrk, nginx with Lua and redis-server
// on PATH; traefik, haproxy, h2load and chromium too for the rows that use them.
//
// # Method
//
// Everything listens on free loopback ports. The proxy and its Redis share
// core 0. The load generator (wrk with one thread and 64 connections) and the
// backend (nginx, answering 512 bytes) share core 1 with this program. A header
// tells clients apart, and they take turns. Each contender has a Redis of its own.
//
// Before a row is timed, each contender is started with the row's limits cut to
// 5, one limit at a time, and must refuse exactly 15 of a client's 20 requests
// while it admits another client. Then all are started with the real limits and
// warmed up. They take turns for the rounds, so that noise falls on all alike,
// and each figure is the median of the rounds. Compare only within one table.
//
// A round counts only if no connection failed, every status was the expected
// one, and Sluice never fell back from Redis to its own memory. A bad round is
// run again, twice at most. Proxy and Redis time are the CPU time of their
// processes, user and system, divided by the requests. Spread is the range of
// the rounds' speeds as a share of their median.
//
// # Contenders
//
// Sluice runs with its default settings. Traefik has a rateLimit middleware for
// each limit, a Redis pool of 64, and an idle backend connection for every
// client connection. "nginx + Lua" calls a minimal token-bucket script once
// for each limit, on pooled connections, the least that a gateway built on OpenResty
// does. nginx's limit_req counts on one machine, so it stands beside the
// embedded store only. The templates folder has all the configs.
//
// The rows that measure Sluice alone say how beside their code.
//
// The exit status is 1 if something could not be measured. A missed target is
// only reported.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"text/tabwriter"
	"time"
)

type options struct {
	run, only   *regexp.Regexp // run is nil when no rows are named
	list        bool
	sluice      string
	profile     string
	rounds      int
	round       time.Duration
	soak, siege time.Duration
	scale       float64
}

func main() {
	log.SetFlags(0)
	if err := run(parseFlags()); err != nil {
		log.Fatal("bench: ", err)
	}
}

func parseFlags() options {
	o := options{only: regexp.MustCompile("")}
	flag.Func("run", "run the rows whose group/name matches this `regexp`", func(s string) (err error) {
		o.run, err = regexp.Compile(s)
		return err
	})
	flag.Func("only", "run the contenders that match this `regexp`: sluice, released, traefik, nginx, haproxy", func(s string) (err error) {
		o.only, err = regexp.Compile(s)
		return err
	})
	flag.BoolVar(&o.list, "list", false, "list the rows and exit")
	flag.StringVar(&o.sluice, "sluice", "", "measure this `binary` instead of building one")
	flag.StringVar(&o.profile, "profile", "", "save Sluice's CPU profile of the timed rounds, merged, in this `file`")
	flag.IntVar(&o.rounds, "rounds", 3, "rounds for each contender; a result needs at least 3")
	flag.DurationVar(&o.round, "time", 3*time.Second, "length of a round, in whole seconds")
	flag.DurationVar(&o.soak, "soak", 10*time.Minute, "length of the soak")
	flag.DurationVar(&o.siege, "siege", 45*time.Second, "length of a siege; the default outlasts one busy period")
	flag.Float64Var(&o.scale, "scale", 1, "multiplies the counts of addresses, buckets and log lines; 0.01 makes a quick trial")
	flag.Parse()
	return o
}

func (o options) validate() error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: pick rows with -run", flag.Arg(0))
	case o.rounds < 1:
		return errors.New("-rounds must be at least 1")
	case o.round < time.Second || o.round%time.Second != 0:
		return errors.New("-time must be whole seconds, such as 3s")
	case o.siege < 3*siegeGrace:
		return errors.New("-siege must be at least 15s")
	case !(o.scale >= 0.001 && o.scale <= 100):
		return errors.New("-scale must be from 0.001 to 100")
	}
	return nil
}

func (o options) scaled(count int) int { return int(float64(count) * o.scale) }

// chosen returns the rows that the flags ask for, without the contenders that they leave out.
func (o options) chosen() (picked []row) {
	for _, r := range rows() {
		named := o.run != nil && o.run.MatchString(r.name)
		usual := o.run == nil && (!r.long || o.list)
		if r, ok := r.narrow(o.only); ok && (named || usual) {
			picked = append(picked, r)
		}
	}
	return picked
}

func run(o options) error {
	if err := o.validate(); err != nil {
		return err
	}
	picked := o.chosen()
	if len(picked) == 0 {
		return errors.New("no row matches -run and -only; -list shows the rows")
	}
	if o.list {
		return list(picked)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	dir, err := os.MkdirTemp("", "sluice-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	b := &bench{options: o, dir: dir, ports: map[int]bool{}, binaries: map[program]string{}}
	if err := b.prepare(ctx, picked); err != nil {
		return err
	}
	var failures []error
	for _, r := range picked {
		b.report.heading(r.name, r.about)
		err := b.runRow(ctx, r)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			b.report.failure(err)
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
		}
	}
	b.report.summary()
	return errors.Join(append(failures, b.saveProfile(ctx))...)
}

func list(picked []row) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, r := range picked {
		if r.long {
			r.about += " Runs only when -run names it."
		}
		_, _ = fmt.Fprintf(w, "%s\t%s\n", r.name, r.about)
	}
	return w.Flush()
}
