package config

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"slices"

	"sluice/proxy"
)

// A keySet is a keys file as parsed, kept so that a reload need not repeat the work.
type keySet struct {
	from   keyInputs
	keys   []proxy.Key
	faults notes
	pieces keyPieces // nil if the file was parsed whole
}

// keyInputs are all that a keySet depends on.
type keyInputs struct {
	file    string
	sum     [sha256.Size]byte
	plans   []string
	partial bool // of the plans
}

func (in keyInputs) equal(other keyInputs) bool {
	return in.file == other.file && in.sum == other.sum && in.partial == other.partial && slices.Equal(in.plans, other.plans)
}

func (b *builder) loadKeys(at value) []proxy.Key {
	c := &b.config
	data, err := b.read(c.KeysFile, maxKeysSize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		b.fault(at, `%q does not exist: make it with "sluice keys add", or write keys: [] in it`, c.KeysFile)
	case err != nil:
		b.fault(at, "cannot read %q: %v", c.KeysFile, err)
	default:
		c.keys = b.keySet(data)
		b.faults.addAll(c.keys.faults)
	}
	return c.keys.keys
}

// keySet parses what the known sets do not already hold.
func (b *builder) keySet(data []byte) keySet {
	file := b.config.KeysFile
	set := keySet{from: keyInputs{file, b.config.sources[file].sum, b.plans.names, b.plans.partial}}
	if i := slices.IndexFunc(b.knownKeys, func(known keySet) bool { return known.from.equal(set.from) }); i >= 0 {
		return b.knownKeys[i]
	}
	text := decodeText(data)
	if set.keys, set.pieces = b.aside().parsePieces(splitList(text, pieceEntries), b.knownKeys); set.pieces == nil {
		whole := b.aside()
		set.keys = whole.parseKeys(text)
		set.faults = whole.faults
	}
	return set
}

// aside returns a builder for the same keys, with a report of its own.
func (b *builder) aside() *builder {
	return &builder{config: Config{KeysFile: b.config.KeysFile}, plans: b.plans}
}
