// Package keysfile keeps customers in the keys file: it parses the file, and edits
// it so that all else in it stays as it was written.
package keysfile

import (
	"crypto/sha256"
	"maps"
	"slices"

	"sluice/internal/config/files"
	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
)

// MaxFileSize bounds the keys file, which is parsed whole if it has errors.
const MaxFileSize = 32 << 20

// A File is a keys file, with the plans that its entries may name. It implements customers.Store.
type File struct {
	Path  string
	Plans customers.Plans

	needsVariables bool // every variable in the file must be set, as it must for a server
}

// Parsed is the result of parsing a keys file, kept so that a reload need not repeat the work.
type Parsed struct {
	Index *customers.Index // nil if the file has errors

	report  yamldoc.Report
	sizings []sizing
	pieces  knownPieces
	path    string
	sum     [sha256.Size]byte
	plans   customers.Plans // without CheckSize, which would keep an old config in memory
}

// sameInput reports whether both come from the same file, contents and plans.
func (p *Parsed) sameInput(other *Parsed) bool {
	a, b := p.plans, other.plans
	return p.path == other.path && p.sum == other.sum && a.Incomplete == b.Incomplete && slices.Equal(a.Names, b.Names)
}

// Parse reads the customers in a snapshot of the file, unless one of the earlier results is for the same input.
func (f File) Parse(snapshot files.Snapshot, earlier []*Parsed) *Parsed {
	p := &Parsed{path: f.Path, sum: snapshot.Sum, plans: customers.Plans{Names: f.Plans.Names, Incomplete: f.Plans.Incomplete}}
	if i := slices.IndexFunc(earlier, p.sameInput); i >= 0 {
		return earlier[i]
	}
	known := knownPieces{}
	for _, other := range earlier {
		maps.Copy(known, other.pieces)
	}
	f.needsVariables = true // or a key could lose its hash, plan or expiry
	var c *contents
	c, p.pieces = f.read(&p.report, yamldoc.DecodeText(snapshot.Data), known)
	if p.sizings = c.sizings(); p.report.ErrorCount() == 0 {
		p.Index = c.index()
	}
	return p
}

// Report adds the file's errors and warnings to r. Those of the customers' sizes
// depend on all of the config, so they are worked out anew each time.
func (p *Parsed) Report(r *yamldoc.Report, plans customers.Plans) {
	r.AddErrors(&p.report)
	for _, warning := range p.report.Warnings() {
		r.Warnf(value{}, "%s", warning)
	}
	checkSizings(r, p.sizings, plans)
}
