//go:build unix

package limit

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"sluice/test/child"
	"sluice/test/redistest"
)

// A member is one Limiter of a fleet, on the real clock, with its log.
type member struct {
	*rig
	t    *testing.T
	logs *observer.ObservedLogs
}

// join opens a member. Unless it is set, the timeout is too long to pass by accident.
func join(t *testing.T, o RedisOptions) *member {
	t.Helper()
	if o.Timeout == 0 {
		o.Timeout = 10 * time.Second
	}
	core, logs := observer.New(zap.InfoLevel)
	m := &member{new(rig), t, logs}
	m.open(t, Options{Redis: &o, Log: zap.New(core)})
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("log:\n%s", m.logText())
		}
	})
	return m
}

func (m *member) logText() (text string) {
	for _, entry := range m.logs.All() {
		text += fmt.Sprintln(entry.Message, entry.ContextMap())
	}
	return text
}

// said waits until the log has as many lines as messages, and checks how each starts.
func (m *member) said(messages ...string) {
	m.t.Helper()
	child.Eventually(m.t, fmt.Sprint("the log to say ", messages), func() bool { return m.logs.Len() >= len(messages) })
	for i, entry := range m.logs.All() {
		if i >= len(messages) || !strings.HasPrefix(entry.Message, messages[i]) {
			m.t.Fatalf("the log should say just %q", messages)
		}
	}
}

func (m *member) mentions(text string) {
	m.t.Helper()
	child.Eventually(m.t, "the log to mention "+text, func() bool { return strings.Contains(m.logText(), text) })
}

// left is what remains of a bucket.
func (m *member) left(c Charge) int64 {
	m.t.Helper()
	states, err := m.Peek([]Charge{c})
	equal(m.t, "Peek", err, nil)
	return states[0].Remaining
}

func (m *member) awaitLeft(c Charge, want int64) {
	m.t.Helper()
	child.Eventually(m.t, fmt.Sprint(want, " units to be left"), func() bool { return m.left(c) == want })
}

func yearly(t *testing.T, count int) *Limit {
	return build(t, fmt.Sprint(count, "/year"), Spec{Name: "yearly", Algorithm: Quota})
}

// tell runs a command, given as words, that must succeed.
func tell(t *testing.T, s *redistest.Server, words ...any) {
	t.Helper()
	var args []any
	for word := range strings.FieldsSeq(fmt.Sprintln(words...)) {
		args = append(args, word)
	}
	if err := s.Client.Do(t.Context(), args...).Err(); err != nil {
		t.Fatalf("%v: %v", args, err)
	}
}

func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }

// A relay passes connections on to a server, and can spoil the reply to a call for the yearly limit.
type relay struct {
	addr string
	drop atomic.Bool  // close the connection in place of the next such reply
	lag  atomic.Int64 // hold every reply this long
}

func startRelay(t *testing.T, to *redistest.Server) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	equal(t, "listen", err, nil)
	t.Cleanup(func() { _ = listener.Close() })
	r := &relay{addr: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client, to.Addr)
		}
	}()
	return r
}

type relayWriter func([]byte) (int, error)

func (w relayWriter) Write(b []byte) (int, error) { return w(b) }

func (r *relay) serve(client net.Conn, to string) {
	defer client.Close()
	server, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	var doomed atomic.Bool
	go func() {
		defer server.Close()
		_, _ = io.Copy(relayWriter(func(b []byte) (int, error) {
			if bytes.Contains(b, []byte("}yearly")) && r.drop.Swap(false) {
				doomed.Store(true)
			}
			return server.Write(b)
		}), client)
	}()
	_, _ = io.Copy(relayWriter(func(b []byte) (int, error) {
		if doomed.Load() {
			return 0, io.ErrClosedPipe
		}
		time.Sleep(time.Duration(r.lag.Load()))
		return client.Write(b)
	}), server)
}

// watch starts a sentinel whose master "main" is at the port.
func watch(t *testing.T, port any, args ...string) *redistest.Server {
	sentinel := redistest.StartMonitor(t, args...)
	tell(t, sentinel, "sentinel monitor main 127.0.0.1", port, 1)
	return sentinel
}

// loneCluster starts a cluster of one master.
func loneCluster(t *testing.T, args ...string) *redistest.Server {
	node := redistest.Start(t, append(args, "--cluster-enabled", "yes")...)
	tell(t, node, "cluster addslotsrange 0 16383")
	child.Eventually(t, "the cluster to form", func() bool {
		return strings.Contains(node.Client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
	})
	return node
}
