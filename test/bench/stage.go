//go:build linux

package main

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"text/template"
	"time"
)

const (
	proxyCore = "0"
	loadCore  = "1"
	bothCores = "0,1"
)

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").
	Funcs(template.FuncMap{"pred": func(n int) int { return n - 1 }}).
	ParseFS(templateFiles, "templates/*"))

// A stage owns the processes and files of one row, and ends them with it.
type stage struct {
	*bench
	proxyCores, loadCores string
	backend               string // the address of the nginx backend
	cleanups              []func()
}

func (b *bench) runRow(ctx context.Context, r row) error {
	s := &stage{bench: b, proxyCores: proxyCore, loadCores: loadCore}
	if r.bothCores {
		s.proxyCores, s.loadCores = bothCores, bothCores
	}
	defer s.close()
	if err := errors.Join(moveTo(ctx, s.loadCores), s.startBackend(ctx)); err != nil {
		return err
	}
	if r.measure != nil {
		return r.measure(ctx, s)
	}
	return s.compare(ctx, r)
}

// scene returns a stage for a part of the row. The caller closes it.
func (s *stage) scene() *stage {
	part := *s
	part.cleanups = nil
	return &part
}

func (s *stage) onClose(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func (s *stage) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

// A launch is a command line and where to run it.
type launch struct {
	dir, cores string
	args       []string
	stdin      io.Reader
}

func (s *stage) start(ctx context.Context, l launch) (*process, error) {
	out, err := os.CreateTemp(l.dir, "output-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = out.Close() }()
	ctx, kill := context.WithCancel(ctx)
	cmd := command(ctx, "taskset", append([]string{"--cpu-list", l.cores}, l.args...)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = l.dir, l.stdin, out, out
	if err := cmd.Start(); err != nil {
		kill()
		return nil, err
	}
	p := &process{Process: cmd.Process, name: filepath.Base(l.args[0]), log: out.Name(), kill: kill, exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	s.onClose(p.stop)
	return p, nil
}

// folder makes a directory that lasts as long as the stage.
func (s *stage) folder() (string, error) {
	dir, err := os.MkdirTemp(s.dir, "")
	if err != nil {
		return "", err
	}
	s.onClose(func() { _ = os.RemoveAll(dir) })
	return dir, os.Chmod(dir, 0o755)
}

// freePort returns a loopback port that is free and new to this run.
func (b *bench) freePort() (string, error) {
	for {
		l, err := net.Listen("tcp", loopback("0"))
		if err != nil {
			return "", err
		}
		port := l.Addr().(*net.TCPAddr).Port
		if err := l.Close(); err != nil {
			return "", err
		}
		if !b.ports[port] {
			b.ports[port] = true
			return strconv.Itoa(port), nil
		}
	}
}

func loopback(port string) string { return "127.0.0.1:" + port }

// render writes the named template to the file of that name in dir.
func render(dir, name string, data any) error {
	var text bytes.Buffer
	if err := templates.ExecuteTemplate(&text, name, data); err != nil {
		return err
	}
	return save(dir, name, text.Bytes())
}

// save replaces a file in one step, so that a watcher never sees half of it.
func save(dir, name string, content []byte) error {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path+".new", content, 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// pause sleeps, but not past the end of ctx.
func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
