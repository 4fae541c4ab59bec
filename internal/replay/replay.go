// Package replay runs access logs through a route table and the limiter's real
// script, on the logs' clock, and reports who would have been refused.
//
// Package accesslog supplies the requests in order. The engine decides them and
// keeps the figures, from which a Report is made.
package replay

import (
	"context"
	"time"

	"sluice/internal/replay/accesslog"
	"sluice/proxy/policy"
)

const progressInterval = 200 * time.Millisecond

// Options are the inputs of a replay.
type Options struct {
	Table *policy.Table
	Logs  []accesslog.Log // in any order
	Host  string          // the host of requests whose line names none

	// Progress, if set, is called a few times a second on Run's goroutine, with
	// the requests replayed so far and about how many bytes of the Logs they took.
	Progress func(bytes, requests int64)
}

// Run replays the logs. It touches no store, file or network. If it fails, a
// read from one of the Logs may still be under way.
func Run(ctx context.Context, o Options) (*Report, error) {
	return run(ctx, o, accesslog.MinHeld, exactClients)
}

func run(ctx context.Context, o Options, minHeld, maxClients int) (*Report, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := accesslog.Read(ctx, o.Logs, minHeld)
	e := newEngine(o.Table, o.Host, maxClients)
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ticker.C:
			if o.Progress != nil {
				o.Progress(r.BytesOf(e.totals.Requests), e.totals.Requests)
			}
		case batch, more := <-r.Batches:
			if !more {
				return finish(e, r)
			}
			if err := e.replay(batch); err != nil {
				return nil, err
			}
		}
	}
}

func finish(e *engine, r *accesslog.Reader) (*Report, error) {
	input, err := r.Summary()
	if err != nil {
		return nil, err
	}
	report := e.report()
	report.Skipped, report.Unreadable, report.Late = input.Skipped, input.Unreadable, input.Late
	report.Notes = notes(report, e, input)
	return report, nil
}
