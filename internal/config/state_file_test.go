package config

import (
	"path/filepath"
	"testing"

	"sluice/test/testkit"
)

func TestTheDefaultStateFileIsInTheStateDirectory(t *testing.T) {
	state := t.TempDir()
	t.Setenv("STATE_DIRECTORY", state)
	path := site(t, oneRoute)
	testkit.Equal(t, "without a file", load(t, path).StateFile, filepath.Join(state, "sluice.db"))
	testkit.Write(t, testkit.Beside(path, "sluice.db"), "")
	testkit.Equal(t, "with a file beside the config", load(t, path).StateFile, testkit.Beside(path, "sluice.db"))
	path = site(t, oneRoute+"state_file: sluice.db\n")
	testkit.Equal(t, "when it is set", load(t, path).StateFile, testkit.Beside(path, "sluice.db"))
}
