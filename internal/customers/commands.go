package customers

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"time"

	"sluice/internal/config/files"
	"sluice/internal/config/yamldoc"
	"sluice/proxy/identity"
)

// keyPrefix lets people and secret scanners recognise a key.
const keyPrefix = "sluice_"

// AddKey makes a random key of 130 bits, adds its hash to the file, and returns
// it. A zero expires means never.
func (f File) AddKey(id, plan string, expires time.Time) (secret string, err error) {
	r := new(yamldoc.Report)
	if !yamldoc.ValidName(id) {
		r.Errorf(yamldoc.Value{}, "%q cannot be an id: use 1 to %d printable characters", id, yamldoc.MaxName)
	}
	var planFlag yamldoc.Value
	if plan != "" {
		planFlag = yamldoc.Value{Key: "--plan", Text: plan}
	}
	f.Plans.read(r, yamldoc.Value{}, planFlag)
	if err := r.Err(); err != nil {
		return "", err
	}
	secret = keyPrefix + rand.Text()
	key := identity.Key{ID: id, Plan: plan, SHA256: sha256.Sum256([]byte(secret)), Expires: expires}
	err = editFile(f.Path, func(text string) (string, error) {
		list, err := openKeyList(f.Path, text)
		if err != nil {
			return "", err
		}
		// A key added to a file with errors would never come into force.
		if err := f.errorsIn(list); err != nil {
			return "", err
		}
		return list.add(key)
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// A ListedKey is an entry of the keys file, without its secret. A variable that
// is not set stays as written.
type ListedKey struct{ ID, Plan, Expires string }

// ListKeys returns the keys in the file's order.
func (f File) ListKeys() ([]ListedKey, error) {
	text, err := readKeysFile(f.Path)
	if err != nil || files.Stat(f.Path) == nil { // no file means no keys, but an empty one is an error
		return nil, err
	}
	r := new(yamldoc.Report)
	entries, _ := readForCommand(r, yamldoc.Parse(r, f.Path, text))
	readKeys(r, entries, f.Plans)
	if err := r.Err(); err != nil {
		return nil, err
	}
	keys := make([]ListedKey, len(entries))
	for i := range entries {
		keys[i] = ListedKey{entries[i].ID.Text, entries[i].Plan.Text, entries[i].Expires.Text}
	}
	return keys, nil
}

// A Revocation is what RevokeKeys did.
type Revocation struct {
	Removed int
	Errors  error // those left in the file, which keep a server from taking it up
}

// RevokeKeys removes every key with the given id. A wrong plan, hash or date in
// the file does not stop it.
func (f File) RevokeKeys(id string) (Revocation, error) {
	var done Revocation
	err := editFile(f.Path, func(text string) (string, error) {
		list, err := openKeyList(f.Path, text)
		if err != nil || !slices.Contains(list.ids(), id) {
			return text, err
		}
		if text, done.Removed, err = list.remove(id); err == nil {
			done.Errors = f.errorsIn(list)
		}
		return text, err
	})
	if err != nil {
		return Revocation{}, err
	}
	return done, nil
}

func (f File) errorsIn(list *keyList) error {
	readKeys(&list.report, list.entries, f.Plans)
	return list.report.Err()
}

// readForCommand is readEntries for a command, which may lack variables that the
// server has. A variable in an id must be set, or a revocation could miss that key.
func readForCommand(r *yamldoc.Report, doc yamldoc.Document) ([]keySettings, bool) {
	return readEntries(r, doc, "plan", "sha256", "key", "expires")
}
