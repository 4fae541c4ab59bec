package test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"sluice/test/harness"
)

const yearlyQuota = `
listen: 127.0.0.1:0
limits: [{name: yearly, algorithm: quota, rate: 3/year}]
routes: [{backend: demo, limits: [yearly]}]
`

func TestQuotaCountsSurviveARestart(t *testing.T) {
	t.Parallel()
	first := harness.Start(t, yearlyQuota)
	expectSeries(t, first, "/", 200, 200)
	first.Signal(syscall.SIGTERM)
	first.Wait()
	// From another folder, since the state file lies beside the config.
	second := harness.Start(t, "", harness.Args("--config", filepath.Join(first.Dir, "config.yaml")))
	expectSeries(t, second, "/", 200, 429)
}

func TestQuotaCountsSurviveAKill(t *testing.T) {
	t.Parallel()
	first := harness.Start(t, yearlyQuota)
	expectSeries(t, first, "/", 200, 200)
	time.Sleep(2 * time.Second) // the promised second, and as much again for a busy machine
	first.Signal(os.Kill)
	first.Wait()
	expectSeries(t, harness.Start(t, yearlyQuota, harness.Dir(first.Dir)), "/", 200, 429)
}

func TestStateFileIsMadeOnlyForAQuota(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, demoOnly)
	if _, err := os.Stat(filepath.Join(s.Dir, "sluice.db")); err == nil {
		t.Error("there is a state file and no quota")
	}
	s.Reload(yearlyQuota)
	contentOf(t, s.Dir, "sluice.db")
}

func TestUnwritableStateFileIsAnError(t *testing.T) {
	t.Parallel()
	broken := yearlyQuota + "state_file: missing/counts.db"
	expectCommand(t, runWithConfig(t, broken), 1, "missing/counts.db", "no such file")

	s := harness.Start(t, demoOnly+"state_file: missing/counts.db")
	if line := saveConfig(t, s, broken); !strings.Contains(line, harness.ReloadFailed) || !strings.Contains(line, "counts.db") {
		t.Errorf("a reload that needs the file logged %s", line)
	}
	expectSeries(t, s, "/", 200, 200, 200, 200)
}

func TestDamagedStateFileIsAnErrorAndIsKept(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, yearlyQuota)
	expectSeries(t, s, "/", 200)
	s.Signal(syscall.SIGTERM)
	s.Wait()
	good := contentOf(t, s.Dir, "sluice.db")
	head := len(good) / 2
	for name, damaged := range map[string]string{
		"another file": "not a state file\n",
		"cut short":    good[:head],
		"overwritten":  good[:head] + strings.Repeat("\xa5", len(good)-head),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			result := harness.RunWith(t, harness.Dir(dir), harness.File("config.yaml", yearlyQuota), harness.File("sluice.db", damaged))
			expectCommand(t, result, 1, "sluice.db", "damaged")
			if contentOf(t, dir, "sluice.db") != damaged {
				t.Error("the file was changed")
			}
		})
	}
}

func TestLostStateFileIsWrittenAnew(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(path string) error{
		"deleted":   os.Remove,
		"emptied":   func(path string) error { return os.Truncate(path, 0) },
		"cut short": func(path string) error { return os.Truncate(path, 40) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t, yearlyQuota)
			expectSeries(t, s, "/", 200, 200)
			harness.Eventually(t, "a save", func() bool { return strings.Contains(contentOf(t, s.Dir, "sluice.db"), "}yearly") })
			if err := lose(filepath.Join(s.Dir, "sluice.db")); err != nil {
				t.Fatal(err)
			}
			s.WaitLog("written anew")
			s.Signal(syscall.SIGTERM)
			if code := s.Wait(); code != 0 {
				t.Fatalf("exit code %d", code)
			}
			expectSeries(t, harness.Start(t, yearlyQuota, harness.Dir(s.Dir)), "/", 200, 429)
		})
	}
}

func TestStateFileOfAnotherProcessIsAnError(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, yearlyQuota)
	expectSeries(t, s, "/", 200, 200)
	expectCommand(t, harness.Run(t, s.Dir), 1, "sluice.db", "another process")
	expectCommand(t, harness.Run(t, s.Dir, "check"), 0, "valid")
	expectSeries(t, s, "/", 200, 429)
}
