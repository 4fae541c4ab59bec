//go:build unix

package test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"sluice/test/child"
	"sluice/test/harness"
	"sluice/test/redistest"
)

// A redirected is a Sluice whose standard output and error go where a test has chosen.
type redirected struct {
	*child.Process
	url, adminURL, dir, addresses string
}

// startRedirected runs a shell script in which "$0" is sluice.
func startRedirected(t *testing.T, dir, script, config string) redirected {
	proxy, admin := fmt.Sprint("127.0.0.1:", redistest.Port(t)), fmt.Sprint("127.0.0.1:", redistest.Port(t))
	s := redirected{url: "http://" + proxy, adminURL: "http://" + admin, dir: dir, addresses: fmt.Sprintf("listen: %s\nadmin: {listen: %s}\n", proxy, admin)}
	s.save(t, config)
	cmd := exec.Command("sh", "-c", script, harness.Binary(t))
	cmd.Dir = dir
	s.Process = child.Start(t, cmd)
	s.await(t, s.adminURL+"/readyz", "ok")
	return s
}

func (s redirected) save(t *testing.T, config string) {
	harness.WriteFile(t, filepath.Join(s.dir, "config.yaml"), s.addresses+config)
}

// fetch returns the status and the body, or "" without an answer in time.
func (redirected) fetch(url string, timeout time.Duration) string {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func (s redirected) await(t *testing.T, url, pattern string) {
	t.Helper()
	harness.Eventually(t, url+" to say "+pattern, func() bool { return regexp.MustCompile(pattern).MatchString(s.fetch(url, child.Patience)) })
}

// startOnFullPipe gives Sluice a pipe that is full from the start, and that nobody reads.
func startOnFullPipe(t *testing.T, config string) redirected {
	dir := t.TempDir()
	path := filepath.Join(dir, "log")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	pipe, err := syscall.Open(path, syscall.O_RDWR|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Close(pipe) })
	for err == nil {
		_, err = syscall.Write(pipe, make([]byte, 512))
	}
	return startRedirected(t, dir, `exec "$0" >log 2>&1`, config)
}

func TestAnUnreadLogHoldsUpNothing(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	config := harness.RedisYAML("single", server.URL()) + "limits: [{name: one, rate: 1/day}]\nroutes: [{path: %s, backend: demo, limits: [one]}]"
	s := startOnFullPipe(t, fmt.Sprintf(config, "/"))
	s.await(t, s.url, "^429")

	server.Kill()
	s.fetch(s.url, child.Patience)
	s.await(t, s.adminURL+"/metrics", `sluice_store_up{.*} 0`)
	server.Restart()
	s.await(t, s.adminURL+"/metrics", `sluice_store_up{.*} 1`)
	s.save(t, fmt.Sprintf(config, "/moved"))
	s.await(t, s.url, "^404")
	if s.Signal(syscall.SIGTERM); s.Wait(t) != 0 {
		t.Error("it did not exit with 0")
	}
}

func TestAnUnreadAccessLogHoldsOnlyRequests(t *testing.T) {
	t.Parallel()
	s := startOnFullPipe(t, demoOnly+"log: {access: all}\nshutdown_timeout: 100ms")
	for sent := 0; s.fetch(s.url+"/"+strings.Repeat("x", 2000), time.Second) != "" || sent < 50; sent++ {
		if sent > 1000 {
			t.Fatal("no request waits for the log")
		}
	}
	s.Signal(syscall.SIGHUP)
	s.await(t, s.adminURL+"/metrics", `(?s)sluice_log_dropped_total 0\n.*sluice_reloads_total{[^}]*} 1`)
	if s.Signal(syscall.SIGTERM); s.Wait(t) != 0 {
		t.Error("it did not exit with 0")
	}
}

func TestLoggingResumesOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	// A limit on the size of files fails writes as a full disk does.
	s := startRedirected(t, t.TempDir(), `ulimit -f 4; exec "$0" 2>>log`, demoOnly+"log: {access: all}")
	for range 5 {
		s.fetch(s.url+"/"+strings.Repeat("x", 2000), child.Patience)
	}
	s.await(t, s.adminURL+"/metrics", `sluice_log_dropped_total [1-9]`)
	harness.Eventually(t, "the log to resume", func() bool {
		text := contentOf(t, s.dir, "log")
		if len(text) >= 2048 {
			_ = os.Truncate(filepath.Join(s.dir, "log"), 0)
		}
		s.fetch(s.url+"/again", child.Patience)
		return strings.Contains(text, "/again") && strings.Contains(text, "log lines were dropped")
	})
}
