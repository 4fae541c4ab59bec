package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"sluice/proxy"
)

type keyFileSettings struct {
	Keys []keySettings `mapstructure:"keys"`
}

type keySettings struct {
	At      value `mapstructure:"@"`
	ID      value `mapstructure:"id"`
	Plan    value `mapstructure:"plan"`
	SHA256  value `mapstructure:"sha256"`
	Key     value `mapstructure:"key"`
	Expires value `mapstructure:"expires"`
}

func (b *builder) apiKeys(s apiKeySettings) proxy.APIKeys {
	if !s.At.given() {
		return proxy.APIKeys{}
	}
	c := proxy.APIKeys{AnonymousPlan: s.AnonymousPlan.text, UsagePath: b.filled(s.UsagePath)}
	if err := proxy.CheckUsagePath(c.UsagePath); err != nil {
		b.fault(s.UsagePath, "%v", err)
	}
	if s.AnonymousPlan.usable() {
		b.plans.find(&b.report, s.AnonymousPlan)
	}
	for _, v := range s.From {
		source, err := proxy.ParseSource(v.text)
		if err != nil || !slices.Contains([]proxy.SourceKind{proxy.FromHeader, proxy.FromQuery, proxy.FromBearer}, source.Kind) {
			b.fault(v, "%q is not a place for a key: use header:NAME, query:NAME or bearer", v.text)
		}
		c.From = append(c.From, source)
	}
	if b.config.KeysFile = b.fileName(s.File); b.config.KeysFile != "" {
		c.Keys = b.loadKeys(s.File.or(s.At))
	}
	return c
}

// readKeyEntries reports whether the document has the form of a keys file.
func (r *report) readKeyEntries(doc document) ([]keySettings, bool) {
	root := walk[keyFileSettings](r, doc, true, "keys: []")
	list, ok := root["keys"].([]any)
	if root != nil && !ok {
		r.fault(value{file: doc.file}, "there is no list of keys: start with keys: []")
	}
	entries := make([]keySettings, len(list))
	for i, item := range list {
		get := func(key string) value {
			v, _ := item.(tree)[key].(value)
			return v
		}
		entries[i] = keySettings{get(atKey), get("id"), get("plan"), get("sha256"), get("key"), get("expires")}
	}
	return entries, ok
}

func (b *builder) parseKeys(text string) []proxy.Key {
	entries, _ := b.readKeyEntries(b.parseYAML(b.config.KeysFile, text))
	return b.keys(entries)
}

// keys quotes nothing from the file but misspelt plans, since a key may have been typed
// in any other place.
func (b *builder) keys(entries []keySettings) []proxy.Key {
	keys := make([]proxy.Key, 0, len(entries))
	lines := make(map[[sha256.Size]byte]int, len(entries))
	for i := range entries {
		s := &entries[i]
		key := proxy.Key{ID: s.ID.text, Plan: b.keyPlan(s.At, s.Plan)}
		if b.need(s.At, s.ID, "id: acme") && !validName(key.ID) {
			b.fault(s.ID, "cannot be an id: use 1 to %d printable characters", maxName)
		}
		if s.Expires.usable() {
			var err error
			if key.Expires, err = ParseExpiry(s.Expires.text); err != nil {
				b.fault(s.Expires, "%v", err)
			}
		}
		var ok bool
		if key.SHA256, ok = b.keyHash(s); !ok {
			continue
		}
		if line, repeated := lines[key.SHA256]; repeated {
			b.fault(s.At, "this key is also on line %d: remove one of the two", line)
			continue
		}
		lines[key.SHA256] = s.At.line
		keys = append(keys, key)
	}
	return keys
}

// keyPlan lets a key go without a plan only if there are none, so that a
// forgotten one does not make an unlimited key.
func (b *builder) keyPlan(entry, name value) string {
	if !name.given() {
		if len(b.plans.names) > 0 {
			b.fault(entry, "plan is missing: %s", suggest("", b.plans.names))
		}
		return ""
	}
	if b.plans.entries[name.text] == nil && !b.plans.partial && (b.faults.full() || nearest(name.text, b.plans.names) == "") {
		// It is no misspelling, so it may be the key.
		fix := "define it under plans"
		if len(b.plans.names) > 0 {
			fix = suggest("", b.plans.names)
		}
		b.fault(name, "no plan has this name: %s", fix)
		return ""
	}
	if plan, ok := b.plans.find(&b.report, name); ok {
		return plan.Name
	}
	return ""
}

var hashOfNothing = sha256.Sum256(nil)

func (b *builder) keyHash(s *keySettings) (sum [sha256.Size]byte, ok bool) {
	switch {
	case s.Key.spoiled || s.SHA256.spoiled:
	case s.Key.given() == s.SHA256.given():
		b.fault(s.At, "an entry takes either sha256 or key: give exactly one")
	case s.Key.given() && (s.Key.text == "" || s.Key.text != strings.TrimSpace(s.Key.text)):
		b.fault(s.Key, "is empty, or starts or ends with white space, which no header can carry: correct it")
	case s.Key.given():
		return sha256.Sum256([]byte(s.Key.text)), true
	default:
		digest, err := hex.AppendDecode(sum[:0], []byte(s.SHA256.text))
		switch {
		case err != nil || len(digest) != len(sum):
			b.fault(s.SHA256, "is not 64 hexadecimal digits: write the key's SHA-256, or the key itself under key")
		case sum == hashOfNothing:
			b.fault(s.SHA256, "is the SHA-256 of empty text: hash the key again")
		default:
			return sum, true
		}
	}
	return sum, false
}

var expiryLayouts = []string{
	time.DateOnly, time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04Z07:00",
	time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04",
}

// ParseExpiry reads a date, which means its first instant, or a time. Both are
// in UTC unless they give an offset.
func ParseExpiry(text string) (time.Time, error) {
	for _, layout := range expiryLayouts {
		if t, err := time.Parse(layout, text); err == nil && !t.IsZero() {
			return t, nil
		}
	}
	return time.Time{}, errors.New("is not a date: write 2027-06-01, or 2027-06-01T12:00:00Z")
}
