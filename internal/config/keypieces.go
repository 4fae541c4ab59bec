package config

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"sluice/proxy"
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
type keyPieces map[[sha256.Size]byte][]proxy.Key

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
func (b *builder) parsePieces(texts []string, known []keySet) ([]proxy.Key, keyPieces) {
	if len(texts) == 0 {
		return nil, nil
	}
	sums, parts := make([][sha256.Size]byte, len(texts)), make([][]proxy.Key, len(texts))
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
		if parts[i], ok = b.knownPiece(sums[i], known); !ok {
			parts[i], ok = b.parsePiece(string(doc), len(text), last)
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
func (b *builder) knownPiece(sum [sha256.Size]byte, known []keySet) ([]proxy.Key, bool) {
	unsuited := func(key proxy.Key) bool {
		return b.plans.entries[key.Plan] == nil && (key.Plan != "" || len(b.plans.names) > 0)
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
func (b *builder) parsePiece(text string, size int, last bool) ([]proxy.Key, bool) {
	doc := b.parseYAML(b.config.KeysFile, text)
	doc.budget = size // so that together the pieces stay within the file's
	entries, _ := b.readKeyEntries(doc)
	keys := b.keys(entries)
	if b.faults.count > 0 || b.plans.partial {
		return nil, false
	}
	return keys, last || len(doc.node.Content[0].Content) == 4 && doc.node.Content[0].Content[2].Value == pieceEnd
}

func repeatsAKey(keys []proxy.Key) bool {
	seen := make(map[[sha256.Size]byte]struct{}, len(keys))
	for i := range keys {
		seen[keys[i].SHA256] = struct{}{}
	}
	return len(seen) < len(keys)
}
