package redis

import (
	"context"
	"crypto/rand"
	"time"

	"go.uber.org/zap"

	"sluice/internal/redisconn"
)

// promotionWait bounds the time for which decisions wait for a new master. A sentinel
// sees the promotion in its next INFO, which it asks for every second.
const promotionWait = 3 * time.Second

// followFailovers moves the store to each new master that the sentinels choose.
func (s *Store) followFailovers() {
	notices := make(chan redisconn.Failover)
	s.workers.Go(func() {
		s.conn.WatchFailovers(s.ctx, notices, func(err error) {
			s.sampledLog.Warn("a sentinel will not announce failovers, so a planned one loses counts",
				redisconn.ErrorField(err), zap.String("fix", redisconn.FixFor(err)))
		})
	})
	for {
		select {
		case <-s.ctx.Done():
			return
		case f := <-notices:
			// Every sentinel reports the same switch, and only the first finds the old master in use.
			if client := s.conn.Decisions(); client != nil && client.Master == f.OldMaster {
				s.failOver(f, client)
			}
		}
	}
}

// failOver holds all commands back until the replica is promoted. A sentinel announces a
// failover about 0.2 s before it promotes, and leaves the old master writable for seconds
// after. So the announcement is the last moment at which a write is safe there.
func (s *Store) failOver(f redisconn.Failover, old *redisconn.Client) {
	sh := s.first
	defer s.conn.Hold()()
	sh.Pause()
	defer sh.Resume()

	marker := ""
	if !f.Done && !sh.Down() {
		marker = s.writeMarker(old)
	}
	ctx, cancel := context.WithTimeout(s.ctx, promotionWait)
	defer cancel()
	if !s.conn.AwaitPromotion(ctx, f) {
		return // the sentinel gave up, or will tell of the switch later
	}
	s.marker.Store(&marker)
	if err := sh.reconnect(); err != nil {
		sh.Fail(err)
	}
}

// writeMarker writes a key after all that this instance has counted, and returns its name.
// Replication keeps the order, so a replica that has the key has those counts too.
func (s *Store) writeMarker(master *redisconn.Client) string {
	marker := s.probeKey(rand.Text(), "")
	if err := s.first.within(func() error { return master.Set(s.ctx, marker, "", time.Minute).Err() }); err != nil {
		s.first.Fail(err)
	}
	return marker
}

// reportMaster logs a change of master, and whether counts may have been lost in it.
func (s *Store) reportMaster(old, next *redisconn.Client) {
	marker := s.marker.Swap(nil)
	if old == nil || old.Master == next.Master {
		return
	}
	if marker != nil && *marker != "" && s.first.within(func() error { return next.Eval(s.ctx, takeSource, []string{*marker}).Err() }) == nil {
		s.config.Log.Info("the sentinels chose a new master, and no count was lost", zap.String("master", next.Master))
		return
	}
	s.config.Log.Warn("the sentinels chose a new master: counts that the old one had not replicated are lost", zap.String("master", next.Master))
}
