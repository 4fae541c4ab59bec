//go:build unix

package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// ReleasedCommit is the version that users run, which today's must stay compatible with.
const ReleasedCommit = "af59a9c"

// A Release is the released version, built from git history.
type Release struct {
	Source string // the folder with its files
	Binary string // built without the race detector
}

// Released returns the released version. It is built once and kept in the
// temporary folder for later runs. Without its commit the test is skipped, or
// fails if CI is set.
func Released(t testing.TB) Release {
	t.Helper()
	if err := runIn(Root(), "git", "cat-file", "-e", ReleasedCommit+"^{commit}"); err != nil {
		stop := t.Skipf
		if os.Getenv("CI") != "" {
			stop = t.Fatalf
		}
		stop("this test needs a git clone with the released commit %s (in a shallow one, run git fetch --unshallow): %v", ReleasedCommit, err)
	}
	dir, err := BuildRelease()
	if err != nil {
		t.Fatalf("build the released version: %v", err)
	}
	return Release{Source: dir, Binary: filepath.Join(dir, "sluice")}
}

// BuildRelease returns the folder with the released version's files and its binary, sluice.
var BuildRelease = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("sluice-release-%s-%d", ReleasedCommit, os.Getuid()))
	binary := filepath.Join(dir, "sluice")
	if _, err := os.Stat(binary); err == nil {
		return dir, nil
	}
	// The folder gets its name only when complete, as other runs may be using it.
	work, err := os.MkdirTemp("", "sluice-release")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	archive := filepath.Join(work, "source.tar")
	if err := runIn(Root(), "git", "archive", "--output", archive, ReleasedCommit); err != nil {
		return "", err
	}
	// -m dates the files now, so that a cleaner of old temporary files leaves them.
	if err := runIn(work, "tar", "-xmf", archive); err != nil {
		return "", err
	}
	if err := runIn(work, "go", "build", "-race=false", "-buildvcs=false", "-ldflags=-w", "-o", "sluice", "."); err != nil {
		return "", err
	}
	if err := os.Rename(work, dir); err != nil {
		if _, missing := os.Stat(binary); missing != nil { // otherwise another run finished first
			return "", fmt.Errorf("%w: remove %s", err, dir)
		}
	}
	return dir, nil
})

func runIn(dir, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd.Args, err, out)
	}
	return nil
}
