//go:build unix

package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sluice/test/child"
)

// An Option changes how sluice is run.
type Option func(*setup)

type setup struct {
	binary     string
	dir, stdin string
	args, env  []string
	files      map[string]string
}

// File writes a file, named relative to the working folder, before sluice runs.
func File(name, content string) Option { return func(s *setup) { s.files[name] = content } }

// Env adds NAME=value pairs to the environment.
func Env(pairs ...string) Option { return func(s *setup) { s.env = append(s.env, pairs...) } }

// Args adds command-line arguments.
func Args(args ...string) Option { return func(s *setup) { s.args = append(s.args, args...) } }

// Dir sets the working folder, which is otherwise a new one.
func Dir(dir string) Option { return func(s *setup) { s.dir = dir } }

// Program runs another binary than today's, such as a Release's.
func Program(path string) Option { return func(s *setup) { s.binary = path } }

// Stdin is the text on standard input.
func Stdin(text string) Option { return func(s *setup) { s.stdin = text } }

// Result is what a command printed and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs one sluice command in dir, to its end.
func Run(t testing.TB, dir string, args ...string) Result {
	t.Helper()
	return RunWith(t, Dir(dir), Args(args...))
}

// RunWith is Run with any options.
func RunWith(t testing.TB, opts ...Option) Result {
	t.Helper()
	p, _ := launch(t, opts)
	code := p.Wait(t)
	return Result{Stdout: p.Stdout.String(), Stderr: p.Stderr.String(), Code: code}
}

func launch(t testing.TB, opts []Option) (p *child.Process, dir string) {
	t.Helper()
	s := setup{files: map[string]string{}}
	for _, opt := range opts {
		opt(&s)
	}
	if s.dir == "" {
		s.dir = t.TempDir()
	}
	for name, content := range s.files {
		WriteFile(t, filepath.Join(s.dir, name), content)
	}
	if s.binary == "" {
		s.binary = Binary(t)
	}
	cmd := exec.Command(s.binary, s.args...)
	cmd.Dir, cmd.Stdin = s.dir, strings.NewReader(s.stdin)
	inherited := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "SLUICE_") })
	cmd.Env = slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0"}, s.env)
	p = child.Start(t, cmd)
	t.Cleanup(func() {
		p.Kill()
		if logs := p.Stderr.String(); strings.Contains(logs, "WARNING: DATA RACE") {
			t.Errorf("sluice has a data race:\n%s", logs)
		}
	})
	return p, s.dir
}

// WriteFile replaces a file in one step, making its folder if need be.
func WriteFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path+".new", []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
}

// Eventually polls until ok holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	child.Eventually(t, what, ok)
}
