package redisstore

import "sluice/internal/customers"

// versions are those of one customer in the copy and in Redis. Redis's is 0 until it has shown one.
type versions struct{ copy, redis int64 }

// take notes what Redis holds, and puts in the copy what is newer than its own.
func (r *replica) take(entries []entry) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range entries {
		slot, err := r.keepNewer(e)
		if err != nil {
			return err
		}
		v := &r.versions[slot]
		if v.redis == 0 {
			r.inRedis++
		}
		if e.version == v.copy && v.redis != v.copy {
			r.current++
		}
		v.redis = max(v.redis, e.version)
	}
	return nil
}

// keepNewer puts an entry in the copy unless that has a newer one. The caller holds mu.
func (r *replica) keepNewer(e entry) (customers.Slot, error) {
	slot, known := r.index.Slot(e.id)
	switch {
	case e.version == 0:
		return 0, errBadReply
	case known && e.version <= r.versions[slot].copy:
		return slot, nil
	}
	slot, err := r.index.Set(e.id, e.line)
	if err != nil {
		return 0, errBadReply
	}
	if !known {
		r.versions = append(r.versions, versions{})
	} else if v := r.versions[slot]; v.redis == v.copy {
		r.current--
	}
	r.versions[slot].copy = e.version
	return slot, nil
}

func (r *replica) shown() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.inRedis
}

// keepOwn puts the result of this instance's own change in the copy. It counts as
// being in Redis only once the log shows it, since a failover may yet lose it.
func (r *replica) keepOwn(e entry) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	slot, err := r.keepNewer(e)
	if err == nil {
		r.written[slot] = true
	}
	return err
}

// entry returns what the copy has for an id.
func (r *replica) entry(id string) entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	slot, known := r.index.Slot(id)
	if !known {
		return entry{id: id}
	}
	_, line := r.index.At(slot)
	return entry{id, line, r.versions[slot].copy}
}

// countLost counts the customers that are newer in the copy than in Redis. Call it after a step that has caught up.
func (r *replica) countLost() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := len(r.versions) - r.current
	for slot := range r.written { // too recent for that step to have seen
		if v := r.versions[slot]; v.redis != v.copy {
			n--
		}
	}
	return n
}

// unconfirmed returns the copy's entries that Redis has not shown.
func (r *replica) unconfirmed() (entries []entry) {
	for slot := customers.Slot(0); ; slot++ {
		r.mu.Lock() // for one at a time, so that changes go on arriving
		if int(slot) == len(r.versions) {
			r.mu.Unlock()
			return entries
		}
		if v := r.versions[slot]; v.redis != v.copy {
			id, line := r.index.At(slot)
			entries = append(entries, entry{id, line, v.copy})
		}
		r.mu.Unlock()
	}
}
