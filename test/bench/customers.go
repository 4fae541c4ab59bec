//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"sluice/proxy/identity/token/tokentest"
)

const (
	manyCustomers = 1_000_000
	fewCustomers  = 10
	tokenHolders  = 1000
)

var signer = sync.OnceValue(func() tokentest.Signer { return tokentest.NewSigner("bench", "RS256") })

// bearers holds the Authorization header of each numbered client that has a JWT.
var bearers = sync.OnceValue(func() (values []string) {
	for i := range tokenHolders {
		values = append(values, "Bearer "+signer().Sign(clientName(i), tokentest.Claims{"plan": "plan", "scope": strings.Repeat("read:items ", 10)}))
	}
	return values
})

// credential returns what a client sends in the ClientHeader.
func (s setup) credential(client string) string {
	for i := 0; s.JWT && i < tokenHolders; i++ {
		if client == clientName(i) {
			return bearers()[i]
		}
	}
	return client
}

// customerCount scales a number of customers, but keeps those that a load uses.
func (s *stage) customerCount(n int) int { return min(n, max(s.scaled(n), fewCustomers)) }

// importCustomers gives the first n numbered clients a record and a key in the contender's Redis.
func (s *stage) importCustomers(ctx context.Context, c *contender, n int) error {
	var export []byte
	for i := range n {
		export = fmt.Appendf(export, `{"id":"id-%d","plan":"plan","keys":[{"sha256":"%x"}]}`+"\n", i, sha256.Sum256([]byte(clientName(i))))
	}
	if err := save(c.Dir, "customers.jsonl", export); err != nil {
		return err
	}
	importer := command(ctx, s.binaries[sluice], "customers", "import", "customers.jsonl", "--config", "sluice.yaml")
	importer.Dir = c.Dir
	if printed, err := importer.CombinedOutput(); err != nil {
		return fmt.Errorf("customers import: %w\n%s", err, printed)
	}
	return nil
}

// awaitCustomers waits until the contender has its copy of the customers in Redis.
func (c *contender) awaitCustomers(ctx context.Context) error {
	return c.await(func() error {
		_, err := c.admin(ctx, "/readyz")
		return err
	})
}

// measureCustomers times a start with many customers in Redis, and reads the memory that they take.
func measureCustomers(ctx context.Context, s *stage) error {
	count := s.customerCount(manyCustomers)
	c, err := s.startContender(ctx, sluice, setup{Limits: []rule{keyRate}, Keys: manyCustomers, KeysInRedis: true})
	if err != nil {
		return err
	}
	ready := time.Since(c.started)
	resident, residentErr := c.resident()
	peak, peakErr := c.peak()
	if err := errors.Join(residentErr, peakErr, c.expect(ctx, "/", clientName(count-1), http.StatusOK)); err != nil {
		return err
	}
	took := millis(float64(ready.Microseconds()))
	table{{"Customers", "From the start until ready", "Resident then", "Peak"}, {whole(count), took, megabytes(resident), megabytes(peak)}}.print()
	s.report.judge("ready in 10 s", took, ready <= 10*time.Second)
	s.report.judge("at most 500 MB", megabytes(peak), peak <= 500*megabyte)
	return nil
}
