package backend

import (
	"hash/fnv"
	"math"
	"slices"
)

// pick chooses among the URLs that a request has not tried, or returns nil.
// Unhealthy ones come last but do come: a wrong verdict on all of them must
// not take the site down.
func (p *Pool) pick(s *settings, clientName string, tried []*endpoint) *endpoint {
	all := s.endpoints
	if len(all) == 1 && len(tried) == 0 {
		return all[0]
	}
	var client, first uint64
	if s.Balance == ByClient {
		client = hash(clientName)
	} else {
		first = p.turn.Add(1)
	}
	var best *endpoint
	var bestRank uint64
	for i := range all {
		e := all[(first+uint64(i))%uint64(len(all))]
		if slices.Contains(tried, e) {
			continue
		}
		rank := uint64(e.inFlight.Load())
		if s.Balance == ByClient {
			// Rendezvous hashing: when a URL goes, only its clients move.
			rank = mix(client^e.hash) >> 1
		}
		if !e.healthy() {
			rank += math.MaxInt64
		}
		if best == nil || rank < bestRank {
			best, bestRank = e, rank
		}
	}
	return best
}

// hash has no seed, so that all instances agree.
func hash(s string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(s))
	return mix(h.Sum64())
}

// mix is the finalizer of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
