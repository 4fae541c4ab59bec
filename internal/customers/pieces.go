package customers

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/identity"
)

// The YAML library needs most of a second and thirty times the file's size for
// 100,000 keys. So it gets the list in pieces, and on a reload only those that
// changed. Pieces report nothing: at any doubt, the file is parsed whole.

const (
	pieceEntries = 256 // on average
	pieceHead    = "keys:\n"
	pieceEnd     = "x-end"
)

// keyPieces are the keys of each piece, by the hash of its text.
type keyPieces map[[sha256.Size]byte][]identity.Key

// listStart matches a file up to its first entry, if nothing before that can change the others' meaning.
var listStart = regexp.MustCompile(`^(?:(?:---|keys:)?[ \t]*(?:#.*)?\r?\n)+( *- )`)

// splitList cuts the text before lines that look like the start of an entry. The
// entries' own text picks the cuts, so that an edit moves none but its neighbours.
func splitList(text string, entriesEach uint64) (pieces []string) {
	start := listStart.FindStringSubmatch(text)
	if start == nil {
		return nil
	}
	dash := "\n" + start[1]
	for from, at := 0, len(start[0]); ; {
		n := strings.Index(text[at:], dash)
		if n < 0 {
			return append(pieces, text[from:])
		}
		entry := text[at : at+n]
		if at += n + 1; xxhash.Sum64String(entry)%entriesEach == 0 {
			pieces, from = append(pieces, text[from:at]), at
		}
	}
}

// parsePieces returns nil pieces unless the keys are surely those of the whole file.
func (f File) parsePieces(texts []string, known []*Parsed) ([]identity.Key, keyPieces) {
	if len(texts) == 0 {
		return nil, nil
	}
	sums, parts := make([][sha256.Size]byte, len(texts)), make([][]identity.Key, len(texts))
	var doc []byte
	for i, text := range texts {
		if doc = doc[:0]; i > 0 {
			doc = append(doc, pieceHead...)
		}
		last := i == len(texts)-1
		if doc = append(doc, text...); !last {
			doc = append(doc, pieceEnd+":\n"...)
		}
		sums[i] = sha256.Sum256(doc)
		var ok bool
		if parts[i], ok = f.knownPiece(sums[i], known); !ok {
			parts[i], ok = f.parsePiece(string(doc), len(text), last)
		}
		if !ok {
			return nil, nil
		}
	}
	keys := slices.Concat(parts...)
	if repeatsAKey(keys) {
		return nil, nil
	}
	pieces, rest := keyPieces{}, keys
	for i, part := range parts[:len(parts)-1] { // the last had no cut to confirm
		pieces[sums[i]], rest = rest[:len(part)], rest[len(part):]
	}
	return keys, pieces
}

// knownPiece finds a piece that was parsed before, if its keys suit today's plans.
func (f File) knownPiece(sum [sha256.Size]byte, known []*Parsed) ([]identity.Key, bool) {
	unsuited := func(key identity.Key) bool {
		_, defined := f.Plans.byName[key.Plan]
		return !defined && (key.Plan != "" || len(f.Plans.names) > 0)
	}
	for _, set := range known {
		if keys, ok := set.pieces[sum]; ok {
			return keys, !slices.ContainsFunc(keys, unsuited)
		}
	}
	return nil, false
}

// parsePiece also has the library confirm the cut: if the list is followed by
// pieceEnd and nothing else, then it was between two entries there.
func (f File) parsePiece(text string, size int, last bool) ([]identity.Key, bool) {
	r := new(yamldoc.Report)
	doc := yamldoc.Parse(r, f.Path, text)
	doc.Budget = size // so that together the pieces stay within the file's
	entries, _ := readEntries(r, doc)
	keys := readKeys(r, entries, f.Plans)
	if r.ErrorCount() > 0 || f.Plans.incomplete {
		return nil, false
	}
	return keys, last || len(doc.Node.Content[0].Content) == 4 && doc.Node.Content[0].Content[2].Value == pieceEnd
}

func repeatsAKey(keys []identity.Key) bool {
	seen := make(map[[sha256.Size]byte]struct{}, len(keys))
	for i := range keys {
		seen[keys[i].SHA256] = struct{}{}
	}
	return len(seen) < len(keys)
}
