package identity

import (
	"crypto/sha256"
	"fmt"
	"time"
)

// Key is one API key. Keys with the same ID share their buckets.
type Key struct {
	ID, Plan string
	SHA256   [sha256.Size]byte
	Expires  time.Time // the first instant at which it is invalid; zero means never
}

// A KeyList is a KeyStore that never changes. Its maps hold indexes of keys.
type KeyList struct {
	keys   []Key
	byHash map[[sha256.Size]byte]int32
	byID   map[KeyID]int32 // of an id's keys, the one that lasts longest
}

// NewKeyList indexes the keys, which must not be changed afterwards.
func NewKeyList(keys []Key) (*KeyList, error) {
	l := &KeyList{keys, make(map[[sha256.Size]byte]int32, len(keys)), make(map[KeyID]int32, len(keys))}
	for i, key := range keys {
		if other, ok := l.byHash[key.SHA256]; ok {
			return nil, fmt.Errorf("keys %q and %q are the same key", keys[other].ID, key.ID)
		}
		l.byHash[key.SHA256] = int32(i)
		if other, ok := l.byID[KeyID(key.ID)]; !ok || key.Expires.IsZero() || !keys[other].validAt(key.Expires) {
			l.byID[KeyID(key.ID)] = int32(i)
		}
	}
	return l, nil
}

func (k *Key) validAt(t time.Time) bool { return k.Expires.IsZero() || t.Before(k.Expires) }

// Find compares only digests, so the time that it takes tells nothing about a key.
func (l *KeyList) Find(secret string, now time.Time) (Customer, bool) {
	if i, ok := l.byHash[Digest(secret)]; ok && l.keys[i].validAt(now) {
		return Customer{ID: KeyID(l.keys[i].ID), Plan: l.keys[i].Plan}, true
	}
	return Customer{}, false
}

func (l *KeyList) Customer(id KeyID) (Customer, bool) {
	if i, ok := l.byID[id]; ok {
		return Customer{ID: id, Plan: l.keys[i].Plan}, true
	}
	return Customer{}, false
}

func (l *KeyList) KeysByPlan() map[string]int {
	counts := map[string]int{}
	for i := range l.keys {
		counts[l.keys[i].Plan]++
	}
	return counts
}

func (l *KeyList) Ready() bool { return true }
