package config

import (
	"path/filepath"
	"testing"
)

func TestTheDefaultStateFileIsInTheStateDirectory(t *testing.T) {
	state := t.TempDir()
	t.Setenv("STATE_DIRECTORY", state)
	path := site(t, oneRoute)
	equal(t, "without a file", load(t, path).StateFile, filepath.Join(state, "sluice.db"))
	write(t, beside(path, "sluice.db"), "")
	equal(t, "with a file beside the config", load(t, path).StateFile, beside(path, "sluice.db"))
	path = site(t, oneRoute+"state_file: sluice.db\n")
	equal(t, "when it is set", load(t, path).StateFile, beside(path, "sluice.db"))
}
