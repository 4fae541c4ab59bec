package config

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sluice/internal/config/files"
	"sluice/internal/config/yamldoc"
)

const maxConfigSize = 4 << 20 // also of a certificate or CA file

// newFileTimeout is how long a reload waits for a file that it is the first to name.
// The watcher goes on to read a slower one, and then reloads again.
const newFileTimeout = 2 * time.Second

// A folder reads the files that a config names, and records them so that they can be watched.
type folder struct {
	dir   string
	given files.Set // taken as they are here, whatever the disk holds; nil except in a reload
	files files.Set // all that were read
}

func newFolder(configPath string, given files.Set) *folder {
	return &folder{dir: filepath.Dir(configPath), given: given, files: files.Set{}}
}

// path resolves a file's name against the config's folder.
func (f *folder) path(r *yamldoc.Report, v value) string {
	if r.NonEmpty(v) == "" || !v.Usable() {
		return ""
	}
	if filepath.IsAbs(v.Text) {
		return v.Text
	}
	return filepath.Join(f.dir, v.Text)
}

// stateDir prefers the folder that systemd and the Docker image keep across
// restarts, since there the config's own folder is read-only.
func (f *folder) stateDir() string {
	if state := filepath.SplitList(os.Getenv("STATE_DIRECTORY")); len(state) > 0 {
		return state[0]
	}
	return f.dir
}

func (f *folder) read(path string, limit int64) files.Snapshot {
	file, ok := f.given[path]
	if !ok { // a file that is named twice is read once, so that its uses agree
		file, ok = f.files[path]
	}
	switch {
	case ok:
	case f.given == nil: // the first load may wait, and may read a pipe
		file = files.Read(path, limit)
	default:
		file = files.ReadWithin(newFileTimeout, path, limit)
	}
	f.files[path] = file
	return file
}

// readNamed reads the file that a setting names. Its path is "" after an error.
func (f *folder) readNamed(r *yamldoc.Report, v value, limit int64) (path string, file files.Snapshot) {
	if path = f.path(r, v); path == "" {
		return "", file
	}
	if file = f.read(path, limit); file.Err != nil {
		r.Errorf(v, "cannot read %q: %v", path, file.Err)
		return "", file
	}
	return path, file
}

// markAsList says of a file that has been read that each of its lines stands alone.
func (f *folder) markAsList(path string) {
	file := f.files[path]
	file.IsList = true
	f.files[path] = file
}

// A pemFile is a file that was read whole, or else zero.
type pemFile struct{ path, text string }

// readRoots reads a ca_file. It returns zero if there is none, or after an error.
func (f *folder) readRoots(r *yamldoc.Report, v value) pemFile {
	pem, ok := f.readPEM(r, v)
	if ok && !x509.NewCertPool().AppendCertsFromPEM([]byte(pem.text)) {
		r.Errorf(v, "%q holds no certificate: use a file in PEM", v.Text)
		return pemFile{}
	}
	return pem
}

func (f *folder) readPEM(r *yamldoc.Report, v value) (pemFile, bool) {
	if strings.Contains(v.Text, "-----BEGIN") || strings.HasPrefix(v.Text, "LS0tLS1CRUdJTi") { // the same in base64
		r.Errorf(v, "takes a file's name, not its contents")
		return pemFile{}, false
	}
	path, file := f.readNamed(r, v, maxConfigSize)
	if path == "" {
		return pemFile{}, false
	}
	// The PEM readers skip a broken block, and would take half a chain for a whole one.
	text := yamldoc.DecodeText(file.Data)
	if strings.Count(text, "-----BEGIN") != strings.Count(text, "-----END") {
		r.Errorf(v, "%q is cut off: save the whole file", path)
		return pemFile{}, false
	}
	return pemFile{path, text}, true
}
