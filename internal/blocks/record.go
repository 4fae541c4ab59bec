package blocks

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

const (
	// Max is how many blocks may be in force. A longer list belongs in an ip_file.
	Max = 2000
	// maxRecords leaves as much room again for blocks that have ended.
	maxRecords = 2 * Max
	// keepEnded is how long an ended block is remembered, so that an instance which was
	// cut off from Redis meanwhile does not bring an older one back.
	keepEnded = 7 * 24 * time.Hour
)

// A Block refuses all requests from a network.
type Block struct {
	Network netip.Prefix `json:"network"`
	Since   time.Time    `json:"since"`
	Until   time.Time    `json:"until,omitzero"` // zero for a block that lasts until it is lifted
	By      string       `json:"by"`
}

// A record is the last change to a network's block, made at Since.
type record struct {
	Block
	Lifted bool `json:"lifted,omitzero"`
}

func (r record) inForce(now time.Time) bool {
	return !r.Lifted && (r.Until.IsZero() || now.Before(r.Until))
}

// compare orders records from the oldest to the newest, in the same way on every instance.
func compare(a, b record) int {
	if order := a.Since.Compare(b.Since); order != 0 {
		return order
	}
	return cmp.Or(a.Network.Compare(b.Network), a.Until.Compare(b.Until), cmp.Compare(a.By, b.By))
}

type records map[netip.Prefix]record

// add keeps the newer of a network's two records.
func (rs records) add(r record) {
	if old, ok := rs[r.Network]; r.Network.IsValid() && (!ok || compare(r, old) > 0) {
		rs[r.Network] = r
	}
}

// prune forgets the records that ended long ago or do not fit. It returns the
// rest: first those in force and then those that have ended, each newest first.
func (rs records) prune(now time.Time) []record {
	inForce, ended := make([]record, 0, len(rs)), []record(nil)
	for network, r := range rs {
		switch {
		case r.inForce(now):
			inForce = append(inForce, r)
		case now.Sub(r.Until) > keepEnded:
			delete(rs, network)
		default:
			ended = append(ended, r)
		}
	}
	for _, list := range [][]record{inForce, ended} {
		slices.SortFunc(list, func(a, b record) int { return compare(b, a) })
	}
	all := slices.Concat(inForce, ended)
	kept := min(len(all), maxRecords)
	for _, r := range all[kept:] {
		delete(rs, r.Network)
	}
	return all[:kept]
}
