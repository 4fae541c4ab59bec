package http1

import (
	"bytes"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"sluice/proxy/server/budget"
)

const usualHead = "HTTP/1.1 200 OK\r\nConnection: keep-alive\r\nTransfer-Encoding: chunked\r\nSet-Cookie: a=\xe9, b\r\n\r\n"

func TestUsualHeadIsLeftAlone(t *testing.T) {
	head, space := []byte(usualHead), make([]byte, 0, 1024)
	allocations := testing.AllocsPerRun(10, func() {
		if got, found, err := appendRepaired(space, head); !bytes.Equal(got, head) || found.doubtfulLength || err != nil {
			t.Errorf("got %q, %+v, %v", got, found, err)
		}
	})
	if allocations > 0 {
		t.Errorf("it took %v allocations", allocations)
	}
}

func TestHeadMayArriveInAnyPieces(t *testing.T) {
	long := strings.Repeat("x", 3*largeReader)
	response := "HTTP/1.1 200 OK\njunk\nContent-Length : 2\r\r\nLong: " + long + "\r\n\r\nok"
	for _, piece := range []int{1, 7, largeReader, len(response)} {
		conns := map[net.Conn]bool{}
		r := newRig(t, func(c net.Conn, _ *http.Request) {
			conns[c] = true
			for rest := response; rest != ""; rest = rest[min(piece, len(rest)):] {
				say(c, rest[:min(piece, len(rest))])
			}
		})
		for range 2 {
			if status, text, err := r.do(t, http.MethodGet, nil); status != 200 || text != "ok" || err != nil || len(conns) != 1 {
				t.Errorf("pieces of %d: got %d %q, %v on %d connections", piece, status, text, err, len(conns))
			}
		}
	}
}

func TestNoConnectionIsKeptAfterADoubtfulLengthOrExtraBytes(t *testing.T) {
	const chunks = "\r\n\r\n2\r\nok\r\n0\r\n\r\n"
	for _, response := range []string{
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Length: 9" + chunks,
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nTransfer-Encoding: chunked" + chunks,
		"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nTransfer-Encoding: chunked" + chunks,
		"HTTP/1.1 200 OK\r\njunk\r\nContent-Length: 2\r\n\r\nok" + usualHead,
	} {
		r := newRig(t, func(c net.Conn, _ *http.Request) { say(c, response) })
		if _, text, err := r.do(t, http.MethodGet, nil); text != "ok" || err != nil || r.idle.Take(AnyAge) != nil {
			t.Errorf("%q: got %q, %v, or the connection was kept", response, text, err)
		}
	}
}

func TestIdleConnectionsTakeSpareDescriptors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const spares = 2
		ctx := budget.NewContext(t.Context(), budget.New(budget.Amounts{budget.Descriptors: 4 * spares, budget.Memory: 1}, zap.NewNop()))
		var ends []net.Conn
		r := newRig(t, func(c net.Conn, _ *http.Request) {
			ends = append(ends, c)
			say(c, "HTTP/1.1 204 No Content\r\n\r\n")
		})
		for range 2 { // the second burst reuses connections
			var burst []*Conn
			for range spares + 1 {
				_, c := r.start(t, http.MethodGet, "/", nil)
				c.UseBudget(ctx)
				burst = append(burst, c)
			}
			for _, c := range burst {
				r.idle.Put(c)
			}
			r.idle.mu.Lock()
			if len(r.idle.conns) != spares {
				t.Errorf("%d connections are idle", len(r.idle.conns))
			}
			r.idle.mu.Unlock()
		}
		for _, c := range ends {
			_ = c.Close()
		}
		time.Sleep(sweepInterval)
		synctest.Wait()
		for range spares {
			if _, ok := budget.TakeSpare(ctx); !ok {
				t.Error("a connection that the backend closed still holds its descriptor")
			}
		}
	})
}

func FuzzRepairAddsNoEndOfHead(f *testing.F) {
	f.Add([]byte(usualHead))
	f.Add([]byte("HTTP/1.0 403.1\nTransfer-Encoding:,chunked\nContent-Length: 1,\r,\n:\n\t\n\r\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		repaired, _, err := appendRepaired(nil, data[:headSize(data)])
		if err == nil && headSize(repaired) != len(repaired) {
			t.Errorf("%q became %q", data, repaired)
		}
	})
}
