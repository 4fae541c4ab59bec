package script

import "sluice/scripts"

// importLetter marks the key that holds what state files have added to a quota.
const importLetter = 'm'

// ImportKeys returns the kind of a saved key, and the keys with which import.lua adds it to Redis.
func ImportKeys(prefix, name string) (kind string, keys []string) {
	withLetter := func(letter byte) string { return prefix + name[:1] + string(letter) + name[2:] }
	switch name[1] {
	case receiptLetter:
		return "grant", []string{prefix + name}
	case indexLetter:
		return "index", []string{prefix + name}
	case historyLetter:
		kind = "history"
	default:
		kind = "quota"
	}
	return kind, []string{withLetter(scripts.Algorithms[scripts.Quota].Letter), withLetter(historyLetter), withLetter(importLetter)}
}
