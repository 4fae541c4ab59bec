package config

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"sluice/proxy"
)

// keyPrefix lets people and secret scanners recognise a key.
const keyPrefix = "sluice_"

// AddKey makes a random key of 130 bits, adds its hash to the keys file of the
// config at configPath, and returns it. A zero expires means never.
func AddKey(configPath, id, plan string, expires time.Time) (secret string, err error) {
	b, err := openKeys(configPath)
	if err != nil {
		return "", err
	}
	if !validName(id) {
		b.fault(value{}, "%q cannot be an id: use 1 to %d printable characters", id, maxName)
	}
	var planFlag value
	if plan != "" {
		planFlag = flag("--plan", plan)
	}
	b.keyPlan(value{}, planFlag)
	if err := b.err(); err != nil {
		return "", err
	}
	secret = keyPrefix + rand.Text()
	key := proxy.Key{ID: id, Plan: plan, SHA256: sha256.Sum256([]byte(secret)), Expires: expires}
	err = editFile(b.config.KeysFile, func(text string) (string, error) {
		list, err := openKeyList(b.config.KeysFile, text)
		if err != nil {
			return "", err
		}
		// A key added to a file with faults would never come into force.
		if err := b.faultsIn(list); err != nil {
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

// ListKeys returns the keys of the config at configPath, in the file's order.
func ListKeys(configPath string) ([]ListedKey, error) {
	b, err := openKeys(configPath)
	if err != nil {
		return nil, err
	}
	text, err := readKeysFile(b.config.KeysFile)
	if err != nil || stat(b.config.KeysFile) == nil { // no file means no keys, but an empty one is a fault
		return nil, err
	}
	entries, _ := b.readForCommand(b.parseYAML(b.config.KeysFile, text))
	b.keys(entries)
	if err := b.err(); err != nil {
		return nil, err
	}
	keys := make([]ListedKey, len(entries))
	for i := range entries {
		keys[i] = ListedKey{entries[i].ID.text, entries[i].Plan.text, entries[i].Expires.text}
	}
	return keys, nil
}

// A Revocation is what RevokeKeys did.
type Revocation struct {
	Removed int
	Faults  error // those left in the file, which keep a server from taking it up
}

// RevokeKeys removes every key with the given id. A wrong plan, hash or date in
// the file does not stop it.
func RevokeKeys(configPath, id string) (Revocation, error) {
	b, err := openKeys(configPath)
	if err != nil {
		return Revocation{}, err
	}
	var done Revocation
	err = editFile(b.config.KeysFile, func(text string) (string, error) {
		list, err := openKeyList(b.config.KeysFile, text)
		if err != nil || !slices.Contains(list.ids(), id) {
			return text, err
		}
		if text, done.Removed, err = list.remove(id); err == nil {
			done.Faults = b.faultsIn(list)
		}
		return text, err
	})
	if err != nil {
		return Revocation{}, err
	}
	return done, nil
}

func (b *builder) faultsIn(list *keyList) error {
	b.report = list.report
	b.keys(list.entries)
	return b.err()
}

// readForCommand is readKeyEntries without the variables that only the server
// has. An id's is needed: a key that it hid would outlive its revocation.
func (r *report) readForCommand(doc document) ([]keySettings, bool) {
	doc.mayBeUnset = []string{"plan", "sha256", "key", "expires"}
	return r.readKeyEntries(doc)
}

// openKeys reads what the keys commands need from a config: the keys file's
// name and the plans' names. Faults elsewhere, such as a variable that only the
// server has, do not stop them.
func openKeys(configPath string) (*builder, error) {
	b := newBuilder(configPath, Overrides{})
	s, err := b.readSettings()
	if err != nil {
		return nil, err
	}
	if !s.APIKeys.At.given() {
		b.fault(s.At, "there is no keys file: add api_keys: {file: keys.yaml}")
		return nil, b.err()
	}
	if b.config.KeysFile = b.fileName(s.APIKeys.File); b.config.KeysFile == "" || s.APIKeys.At.spoiled {
		return nil, b.err()
	}
	b.definePlans(s.Plans)
	if b.plans.partial {
		return nil, b.err()
	}
	b.report = report{}
	return b, nil
}

// readKeysFile takes a missing file for an empty one.
func readKeysFile(path string) (string, error) {
	data, _, err := readFile(path, maxKeysSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: cannot read the keys: %w", path, err)
	}
	return decodeText(data), nil
}
