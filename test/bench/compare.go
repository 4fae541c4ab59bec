//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"
)

const (
	warmUp      = time.Second
	spareRounds = 2
)

// A sample is one round's figures. Times are in microseconds.
type sample struct {
	speed, p50, p99      float64
	proxyTime, redisTime float64 // CPU time a request
}

// A runner is an entrant in a running comparison.
type runner struct {
	entrant
	contender *contender
	samples   []sample
	spoiled   int
	err       error // why it is out
}

// compare times the row's entrants in turn. One that fails drops out, and the rest go on.
func (s *stage) compare(ctx context.Context, r row) (err error) {
	var runners []*runner
	for _, e := range r.entrants {
		runners = append(runners, &runner{entrant: e})
	}
	each := func(step func(context.Context, *runner) error) {
		for _, n := range runners {
			if n.err == nil {
				n.err = step(ctx, n)
			}
		}
	}
	each(func(ctx context.Context, n *runner) error { return s.verify(ctx, n.entrant) })
	each(s.enter)
	for range s.rounds {
		each(s.takeTurn)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var finished []*runner
	for _, n := range runners {
		if n.err != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", n.label, n.err))
		} else {
			finished = append(finished, n)
		}
	}
	s.report.comparison(finished, r.targets)
	return err
}

func (s *stage) enter(ctx context.Context, n *runner) (err error) {
	if n.contender, err = s.startContender(ctx, n.program, n.setup); err != nil {
		return err
	}
	if n.load.Pass {
		if err := n.contender.earnPass(ctx); err != nil {
			return err
		}
	}
	// A fault that outlasts the warm-up shows in the rounds.
	_, _ = s.drive(ctx, n.contender, n.load, warmUp)
	_ = n.contender.fellBack()
	return nil
}

// takeTurn adds one good round to the runner's samples.
func (s *stage) takeTurn(ctx context.Context, n *runner) error {
	for {
		got, err := s.timeRound(ctx, n)
		if err == nil {
			n.samples = append(n.samples, got)
			return nil
		}
		if n.spoiled++; n.spoiled > spareRounds || ctx.Err() != nil {
			return err
		}
		log.Printf("%s: a round does not count: %v", n.label, err)
	}
}

func (s *stage) timeRound(ctx context.Context, n *runner) (sample, error) {
	c := n.contender
	profiled := s.startProfile(ctx, n)
	proxyBefore, redisBefore := cpuTime(c.process), c.store.cpuTime()
	t, err := s.drive(ctx, c, n.load, s.round)
	proxyTime, redisTime := cpuTime(c.process)-proxyBefore, c.store.cpuTime()-redisBefore
	// Requests that were open when the load ended must not run into the next turn.
	pause(ctx, time.Duration(t.P99)*time.Microsecond)
	return sample{
		speed: t.perSecond(), p50: t.P50, p99: t.P99,
		proxyTime: float64(proxyTime.Microseconds()) / t.Requests,
		redisTime: float64(redisTime.Microseconds()) / t.Requests,
	}, errors.Join(err, c.fellBack(), profiled())
}

// summary returns the median of each figure, and the range of the speeds as a share of theirs.
func (n *runner) summary() (middle sample, spread float64) {
	var speed, p50, p99, proxyTime, redisTime []float64
	for _, s := range n.samples {
		speed, p50, p99 = append(speed, s.speed), append(p50, s.p50), append(p99, s.p99)
		proxyTime, redisTime = append(proxyTime, s.proxyTime), append(redisTime, s.redisTime)
	}
	middle = sample{median(speed), median(p50), median(p99), median(proxyTime), median(redisTime)}
	return middle, (slices.Max(speed) - slices.Min(speed)) / middle.speed
}

func median(values []float64) float64 { return quantile(values, 0.5) }

// quantile interpolates between the nearest two values. It is 0 if there are none.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	rank := q * float64(len(sorted)-1)
	below := int(rank)
	above := min(below+1, len(sorted)-1)
	return sorted[below] + (rank-float64(below))*(sorted[above]-sorted[below])
}
