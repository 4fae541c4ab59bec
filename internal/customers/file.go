// Package customers keeps the API keys: it parses the keys file, and edits it
// for the keys commands.
package customers

import (
	"crypto/sha256"
	"slices"

	"sluice/internal/config/files"
	"sluice/internal/config/yamldoc"
	"sluice/proxy/identity"
)

// MaxFileSize bounds the keys file. The parser's tree takes some thirty times as much.
const MaxFileSize = 32 << 20

// A File is a keys file, with the plans that its keys may name.
type File struct {
	Path  string
	Plans Plans
}

// Parsed is the result of parsing a keys file, kept so that a reload need not repeat the work.
type Parsed struct {
	Keys   []identity.Key
	Report yamldoc.Report

	file   File
	sum    [sha256.Size]byte
	pieces keyPieces // nil if the file was parsed whole
}

// sameInput reports whether both come from the same file, contents and plans.
func (p *Parsed) sameInput(other *Parsed) bool {
	a, b := p.file, other.file
	return a.Path == b.Path && p.sum == other.sum && a.Plans.incomplete == b.Plans.incomplete && slices.Equal(a.Plans.names, b.Plans.names)
}

// Parse reads the keys in a snapshot of the file. It reuses what the earlier results hold.
func (f File) Parse(contents files.Snapshot, earlier []*Parsed) *Parsed {
	p := &Parsed{file: f, sum: contents.Sum}
	if i := slices.IndexFunc(earlier, p.sameInput); i >= 0 {
		return earlier[i]
	}
	text := yamldoc.DecodeText(contents.Data)
	if p.Keys, p.pieces = f.parsePieces(splitList(text, pieceEntries), earlier); p.pieces == nil {
		p.Keys = f.parseWhole(&p.Report, text)
	}
	return p
}

func (f File) parseWhole(r *yamldoc.Report, text string) []identity.Key {
	entries, _ := readEntries(r, yamldoc.Parse(r, f.Path, text))
	return readKeys(r, entries, f.Plans)
}
