package server

import (
	"io"
	"net"
	"net/http"
	"runtime"
	"sync/atomic"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"sluice/proxy/wire/wiretest"
)

func TestPanicsAreLoggedAndAbortsAreNot(t *testing.T) {
	core, logs := observer.New(zap.InfoLevel)
	network := wiretest.Listen()
	s := newServer(network, nil, Config{}, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/abort" {
			panic(http.ErrAbortHandler)
		}
		panic("a bug")
	}), zap.New(core))
	go func() { _ = s.Serve() }()
	defer func() { _ = s.Shutdown(t.Context()) }()
	for _, path := range []string{"/abort", "/bug"} {
		if answer, _ := io.ReadAll(send(t, network, "GET "+path+" HTTP/1.1\r\nHost: x\r\n\r\n")); len(answer) > 0 {
			t.Errorf("%s was answered: %s", path, answer)
		}
	}
	if got := logs.All(); len(got) != 1 || got[0].ContextMap()["panic"] != "a bug" {
		t.Errorf("logged %v", got)
	}
}

type discardConn struct{ net.Conn }

func (discardConn) Write(p []byte) (int, error) { return len(p), nil }

// The scheduler now and then resumes the writer first, so most of the writes must do.
func TestWriteRunsAfterGoroutinesThatAreReady(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	c, yielded := yieldingWriter{&conn{Conn: discardConn{}}}, 0
	for range 100 {
		var ran atomic.Bool
		go ran.Store(true)
		if _, _ = c.Write(nil); ran.Load() {
			yielded++
		}
	}
	if yielded < 50 {
		t.Errorf("%d of 100 writes let a ready goroutine go first", yielded)
	}
}
