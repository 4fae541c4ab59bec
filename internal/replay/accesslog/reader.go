// Package accesslog reads the access logs of web servers and proxies, and
// returns their requests in order of time.
package accesslog

import (
	"context"
	"fmt"
	"io"

	"sluice/internal/replay/logformat"
)

const batchSize = 1024

// A Log is one input: a file or a stream, plain or gzipped.
type Log struct {
	Name   string
	Reader io.Reader
	Layout *logformat.Layout // nil to recognise the format of each line
}

// A Reader reads logs on a goroutine of its own.
type Reader struct {
	// Batches delivers the requests in order, and is closed after the last.
	Batches chan []Entry

	progress progress
	merger   merger
	err      error
}

// A Summary describes the logs once they have been read.
type Summary struct {
	Logs       []LogSummary
	Skipped    int64        // unreadable lines
	Unreadable []Unreadable // the first few of them
	Late       int64        // requests too far out of order to keep their own time
	Jumps      int64        // places where a log goes back in time
}

// A LogSummary counts the requests of one log.
type LogSummary struct {
	Name      string
	Requests  int64
	OverLimit int64 // requests that Sluice's own log shows as refused, if only by a shadow limit
}

// Read starts to read the logs, until they end or ctx does. The last minHeld
// requests are sorted however far out of order they are; see MinHeld.
func Read(ctx context.Context, logs []Log, minHeld int) *Reader {
	r := &Reader{Batches: make(chan []Entry, 4), merger: merger{minHeld: minHeld}}
	go func() {
		defer close(r.Batches)
		r.err = r.read(ctx, logs)
	}()
	return r
}

func (r *Reader) read(ctx context.Context, logs []Log) (err error) {
	sources := make([]*source, len(logs))
	for i, log := range logs {
		if sources[i], err = openSource(log, &r.progress); err != nil {
			return err
		}
	}
	var batch []Entry
	send := func() error {
		select {
		case r.Batches <- batch:
			batch = make([]Entry, 0, batchSize)
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	r.merger.emit = func(entries []Entry) error {
		for i := range entries {
			if batch = append(batch, entries[i]); len(batch) < batchSize {
				continue
			}
			if err := send(); err != nil {
				return err
			}
		}
		return nil
	}
	if err := r.merger.run(sources); err != nil {
		return err
	}
	if r.progress.requests.Load() == 0 {
		return r.noRequests()
	}
	return send()
}

func (r *Reader) noRequests() error {
	example := ""
	if s, _ := r.Summary(); len(s.Unreadable) > 0 {
		example = fmt.Sprintf("  %s\n", s.Unreadable[0])
	}
	return fmt.Errorf("the input has no readable line about a request\n%s%s", example, logformat.Help)
}

// BytesOf estimates how many bytes of input held the first so many requests.
// Reading runs minutes of the log ahead of Batches, so the bytes read so far
// would overstate progress. It may be called at any time.
func (r *Reader) BytesOf(requests int64) int64 {
	return int64(float64(r.progress.bytes.Load()) * float64(requests+1) / float64(r.progress.requests.Load()+1))
}

// Summary may be called once Batches is closed. Its error says why reading failed.
func (r *Reader) Summary() (Summary, error) {
	s := Summary{Unreadable: []Unreadable{}, Late: r.merger.late, Jumps: r.merger.jumps}
	for _, c := range r.merger.cursors {
		s.Logs, s.Skipped = append(s.Logs, c.LogSummary), s.Skipped+c.skipped.count
		s.Unreadable = append(s.Unreadable, c.skipped.samples[:min(len(c.skipped.samples), maxSamples-len(s.Unreadable))]...)
	}
	return s, r.err
}
