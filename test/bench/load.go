//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A load is the requests that a generator keeps open.
type load struct {
	Connections int
	Streams     int // on each connection: HTTP/2 from h2load in place of wrk
	Clients     int
	Client      string // the name of a lone client, in place of a numbered one
	Path        string
	Upload      int  // bytes in each request
	Browser     bool // each request has a browser's headers
	Addresses   bool // each client has an address in X-Forwarded-For
	Reconnect   bool // each request has a new connection
	Pass        bool // each request has a pass
	Admits      int  // 0 if all must pass; else the client's rate and burst, beyond which all must get 429
}

// A header is a line of a request.
type header struct{ Name, Value string }

// browserHeaders are what Chromium sends for a page, beside Host and Cookie.
var browserHeaders = []header{
	{"Connection", "keep-alive"},
	{"sec-ch-ua", `"Chromium";v="140", "Not=A?Brand";v="24", "Google Chrome";v="140"`},
	{"sec-ch-ua-mobile", "?0"},
	{"sec-ch-ua-platform", `"Windows"`},
	{"Upgrade-Insecure-Requests", "1"},
	{"User-Agent", browserAgent},
	{"Accept", browserAccept},
	{"Sec-Fetch-Site", "same-origin"},
	{"Sec-Fetch-Mode", "navigate"},
	{"Sec-Fetch-Dest", "document"},
	{"Accept-Encoding", "gzip, deflate, br, zstd"},
	{"Accept-Language", "en-GB,en;q=0.9"},
}

// headers returns the lines that all the load's requests have.
func (l load) headers(pass string) (lines []header) {
	if l.Browser {
		lines = append(slices.Clone(browserHeaders), header{"Cookie", "session=3f9a1c7e5b2d4086a1c3e5f7091b2d4f; theme=dark" + pass})
	}
	if l.Reconnect {
		lines = append(lines, header{"Connection", "close"})
	}
	return lines
}

// A tally is what a generator saw. Times are in microseconds.
type tally struct {
	Requests, Refused, Failed float64
	Elapsed                   float64
	P50, P99, Max             float64
}

func (t tally) perSecond() float64 { return t.Requests / t.Elapsed * 1e6 }

// check is an error unless the statuses are the ones that the load expects.
func (l load) check(t tally) error {
	admitted := t.Requests - t.Refused
	switch most := float64(l.Admits)*(1+t.Elapsed/1e6) + 2; {
	case t.Requests == 0:
		return errors.New("no request was answered")
	case t.Failed > 0:
		return fmt.Errorf("%.0f failed connections or unexpected statuses in %.0f requests", t.Failed, t.Requests)
	case l.Admits > 0 && (admitted > most || admitted < float64(l.Admits)/2):
		return fmt.Errorf("admitted %.0f requests where the limit allows %.0f", admitted, most)
	}
	return nil
}

// drive sends the load for d, and checks the statuses.
func (s *stage) drive(ctx context.Context, c *contender, l load, d time.Duration) (tally, error) {
	if l.Streams > 0 {
		return s.h2load(ctx, c, l, d)
	}
	wrk, err := s.startWrk(ctx, c, l, d)
	if err != nil {
		return tally{}, err
	}
	return c.readWrk(wrk, l)
}

// driveDuring sends the load from shortly before the action until it returns.
func (s *stage) driveDuring(ctx context.Context, c *contender, l load, action func() error) (tally, error) {
	wrk, err := s.startWrk(ctx, c, l, time.Hour)
	if err != nil {
		return tally{}, err
	}
	pause(ctx, 500*time.Millisecond)
	actionErr := errors.Join(action(), wrk.Signal(os.Interrupt))
	t, err := c.readWrk(wrk, l)
	return t, errors.Join(actionErr, err)
}

func (s *stage) startWrk(ctx context.Context, c *contender, l load, d time.Duration) (*process, error) {
	script := struct {
		load
		Header, Prefix string
		Routes, First  int
		Headers        []header
		Bearers        []string
	}{l, c.ClientHeader(), clientPrefix, c.Routes, c.turn, l.headers(c.pass), nil}
	if c.JWT {
		script.Bearers = bearers()
	}
	if err := render(c.Dir, "wrk.lua", script); err != nil {
		return nil, err
	}
	return s.start(ctx, launch{dir: c.Dir, cores: s.loadCores, args: []string{
		"wrk", "-t1", "-c" + strconv.Itoa(l.Connections), "-d" + seconds(d), "--timeout", "30s",
		"-s", "wrk.lua", c.url + cmp.Or(l.Path, "/"),
	}})
}

func (c *contender) readWrk(wrk *process, l load) (t tally, err error) {
	printed, err := wrk.wait()
	if err != nil {
		return t, err
	}
	if err := json.Unmarshal([]byte(firstGroup(`(?m)^(\{.*\})$`, string(printed))), &t); err != nil {
		return t, wrk.explain(err)
	}
	c.turn += int(t.Requests) + l.Connections
	return t, l.check(t)
}

func (s *stage) h2load(ctx context.Context, c *contender, l load, d time.Duration) (t tally, err error) {
	requestLog := filepath.Join(c.Dir, "h2load.tsv")
	defer func() { _ = os.Remove(requestLog) }() // h2load appends
	p, err := s.start(ctx, launch{dir: c.Dir, cores: s.loadCores, args: []string{
		"h2load", "-c", strconv.Itoa(l.Connections), "-m", strconv.Itoa(l.Streams), "-D", seconds(d),
		"-H", c.ClientHeader() + ": " + clientName(0), "--log-file", requestLog, c.url,
	}})
	if err != nil {
		return t, err
	}
	printed, err := p.wait()
	if err != nil {
		return t, err
	}
	if !strings.Contains(string(printed), "Application protocol: h2") {
		return t, p.explain(errors.New("HTTP/2 was not negotiated"))
	}
	if t.Failed, err = number(`(\d+) errored`, string(printed)); err != nil {
		return t, p.explain(err)
	}
	lines, err := os.ReadFile(requestLog)
	if err != nil {
		return t, err
	}
	var latencies []float64
	for line := range strings.Lines(string(lines)) {
		var start, status, latency int64
		if _, err := fmt.Sscan(line, &start, &status, &latency); err != nil || status != http.StatusOK {
			t.Failed++
		}
		latencies = append(latencies, float64(latency))
	}
	t.Requests, t.Elapsed = float64(len(latencies)), float64(d.Microseconds())
	t.P50, t.P99, t.Max = quantile(latencies, 0.5), quantile(latencies, 0.99), quantile(latencies, 1)
	return t, l.check(t)
}

func seconds(d time.Duration) string { return strconv.Itoa(int(d.Seconds())) }
