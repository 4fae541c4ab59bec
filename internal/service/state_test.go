//go:build unix

package service

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"sluice/internal/webhook"
)

func TestFilesGoBesideTheTargetOfALinkedStateFile(t *testing.T) {
	link, volume := filepath.Join(t.TempDir(), "sluice.state"), t.TempDir()
	s := &service{started: fixedSettings{stateFile: link}}
	for _, err := range []error{
		os.Symlink(filepath.Join(volume, "state"), link),
		s.storeFor("blocks").Replace(t.Context(), "", []byte("[]")),
		s.outbox().Add(t.Context(), []webhook.Event{{ID: "a", Forget: time.Now()}}),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"state.blocks", "state.events"} {
		if _, err := os.Stat(filepath.Join(volume, name)); err != nil {
			t.Error(err)
		}
	}
}
