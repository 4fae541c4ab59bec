//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const manyKeys = 100_000

var keyRate = rule{Name: "key-rate", Per: "api_key", Count: ample.Count, Unit: "second"}

// keysFile has a key for each of the first n numbered clients.
func keysFile(n int) []byte {
	file := []byte("keys:\n")
	for i := range n {
		file = fmt.Appendf(file, "  - {id: id-%d, plan: plan, sha256: \"%x\"}\n", i, sha256.Sum256([]byte(clientName(i))))
	}
	return file
}

// measureReload times a new key from the save of the file to its first 200,
// and looks at what that does to the other requests. It has no target: a keys
// file is parsed whole on each change, and large sets belong in Redis.
func measureReload(ctx context.Context, s *stage) error {
	c, err := s.startContender(ctx, sluice, setup{Limits: []rule{keyRate}, Keys: manyKeys})
	if err != nil {
		return err
	}
	everyKey := load{Connections: 64, Clients: manyKeys}
	var idle, busy, slowest, slowestQuiet []float64
	// addKey does the slow part of the edit before the clock and the load start.
	addKey := func(took *[]float64) func() error {
		c.Keys++
		file := keysFile(c.Keys)
		return func() error {
			err := save(c.Dir, "keys.yaml", file)
			saved := time.Now()
			err = errors.Join(err, c.await(func() error { return c.expect(ctx, "/", clientName(c.Keys-1), http.StatusOK) }))
			*took = append(*took, float64(time.Since(saved).Microseconds()))
			return err
		}
	}
	for range s.rounds {
		idleErr := addKey(&idle)()
		quiet, quietErr := s.drive(ctx, c, everyKey, s.round)
		during, busyErr := s.driveDuring(ctx, c, everyKey, addKey(&busy))
		if err := errors.Join(idleErr, quietErr, busyErr, c.fellBack()); err != nil {
			return err
		}
		slowest, slowestQuiet = append(slowest, during.Max), append(slowestQuiet, quiet.Max)
	}
	table{
		{"Sluice", "From the save until the key works", "Slowest request of all rounds"},
		{"idle", millis(median(idle)), ""},
		{"at full load", millis(median(busy)), millis(slices.Max(slowest))},
		{"at full load, no reload", "", millis(slices.Max(slowestQuiet))},
	}.print()
	return nil
}

// measureTrips counts the script calls that Redis gets for each request.
func measureTrips(ctx context.Context, s *stage) error {
	c, err := s.startContender(ctx, sluice, setup{Keys: crowd.Clients, Limits: []rule{
		{Name: "address", Per: "ip", Count: ample.Count, Unit: "second"},
		keyRate,
		{Name: "monthly", Per: "api_key", Algorithm: "quota", Count: 1_000_000, Unit: "month"},
	}})
	if err != nil {
		return err
	}
	if _, err := s.drive(ctx, c, crowd, warmUp); err != nil {
		return err
	}
	t := table{{"Connections", "Requests/s", "Trips to Redis a request"}}
	for _, connections := range []int{1, 64} {
		// Redis counts one read for each packet of commands that it gets.
		const reads = "total_reads_processed:"
		before, beforeErr := c.store[0].info(ctx, reads)
		got, loadErr := s.drive(ctx, c, load{Connections: connections, Clients: crowd.Clients}, s.round)
		after, afterErr := c.store[0].info(ctx, reads)
		if err := errors.Join(beforeErr, loadErr, afterErr, c.fellBack()); err != nil {
			return err
		}
		trips := (after - before) / got.Requests
		t.add(whole(connections), whole(got.perSecond()), fmt.Sprintf("%.2f", trips))
		if connections == 1 {
			s.report.judge("one trip for a lone request", fmt.Sprintf("%.2f", trips), trips > 0.99 && trips < 1.01)
		}
	}
	t.print()
	return nil
}
