package keysfile

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"sluice/internal/config/files"
	"sluice/internal/config/yamldoc"
)

const lockTimeout = time.Minute

// A version is what is known of a file that was read earlier. The zero value knows nothing.
type version struct {
	sum    [sha256.Size]byte // set only if the file has no errors with the present plans
	pieces knownPieces
}

// edited is a file after an edit.
type edited struct {
	text     string
	errors   error
	contents *contents   // right for the edited ids
	whole    bool        // the contents are right for all ids
	wasKnown bool        // the edit started from the earlier version
	pieces   knownPieces // of the file before the edit
}

// edit makes the changes that decide returns. They may concern only the given ids or, if that is nil, any.
func (f File) edit(ids []string, earlier version, decide func(*document) (changes, error)) (after edited, err error) {
	err = editFile(f.Path, func(text string, sum [sha256.Size]byte) (string, error) {
		e, known := excerpt{text: text}, text != "" && sum == earlier.sum
		var pieces knownPieces
		if ids != nil {
			// A file with errors is edited whole, since their messages need the right lines.
			if s := f.parsePieces(splitText(text, entriesPerPiece), earlier.pieces); s != nil && (known || f.isValid(s)) {
				e, pieces = excerptOf(text, s, ids), s.known
			}
		}
		after, err = f.editExcerpt(e, decide)
		after.wasKnown, after.pieces = known, pieces
		return after.text, err
	})
	return after, err
}

func (f File) editExcerpt(e excerpt, decide func(*document) (changes, error)) (after edited, _ error) {
	d, err := f.open(e.text)
	if err != nil {
		return after, err
	}
	c, err := decide(e.withoutFalseErrors(d))
	text := e.text
	if err == nil && len(c.ids) > 0 {
		text, d, err = f.apply(d, c)
	}
	if err != nil {
		return after, err
	}
	text, ok := e.expand(text)
	if !ok {
		return after, f.cannotEdit()
	}
	return edited{text: text, errors: e.withoutFalseErrors(d).errors(), contents: d.contents, whole: len(e.omitted) == 0}, f.checkSize(text)
}

// editFile replaces a keys file, or the file that it links to, with what change
// makes of its text. Readers see the old file or the new one, and editors take
// turns. The lock is a file of its own, since the keys file is replaced.
func editFile(path string, change func(text string, sum [sha256.Size]byte) (string, error)) error {
	chain := files.Links(path)
	target := chain[len(chain)-1]
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(target+".lock", flock.SetPermissions(0o644))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("%s: cannot lock the keys with %s: %w", path, lock.Path(), files.Cause(err))
	}
	defer lock.Close()
	before, sum, err := readKeysFile(path)
	if err != nil {
		return err
	}
	after, err := change(before, sum)
	if err != nil || after == before {
		return err
	}
	if err := files.Replace(target, []byte(after), keepAccess); err != nil {
		return fmt.Errorf("%s: cannot write the keys: %w", path, err)
	}
	return nil
}

// keepAccess gives a file the mode and owner of the one that it replaces.
func keepAccess(file *os.File, old fs.FileInfo) error {
	return errors.Join(keepOwner(file, old), file.Chmod(old.Mode().Perm()))
}

// readKeysFile returns a file's text and the hash of its bytes. It takes a missing file for an empty one.
func readKeysFile(path string) (text string, sum [sha256.Size]byte, _ error) {
	file := files.Read(path, MaxFileSize)
	if file.Err != nil && !errors.Is(file.Err, fs.ErrNotExist) {
		return "", sum, cannotRead(path, file.Err)
	}
	return yamldoc.DecodeText(file.Data), file.Sum, nil
}

func cannotRead(path string, err error) error {
	return fmt.Errorf("%s: cannot read the keys: %w", path, err)
}
