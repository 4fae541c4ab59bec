package http1

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
)

// This fails if net/http changes how it writes an opaque URL, or splits the request line.
func TestOpaqueTargetIsSentByteForByte(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(c net.Conn, req *http.Request) { say(c, answer(req.Method+" "+req.RequestURI)) })
		for _, method := range []string{http.MethodGet, strings.Repeat("M", 5000)} {
			for _, target := range []string{"/a%2fb|c?d;e", "//", "//a:b//c|d", "//" + strings.Repeat("long|", 4000)} {
				res, c := r.start(t, method, target, nil)
				if got, err := io.ReadAll(res.Body); string(got) != method+" "+target || err != nil {
					t.Errorf("%.20s %.20s arrived as %.40q, %v", method, target, got, err)
				}
				_ = res.Body.Close()
				r.idle.Put(c)
			}
		}
	})
}

func TestFinishedBodyCannotReadTheNextResponse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(c net.Conn, req *http.Request) { say(c, answer(req.RequestURI)) })
		first, c := r.start(t, http.MethodGet, "/first", nil)
		defer first.Body.Close()
		expectEOF := func(when string) {
			if n, err := first.Body.Read(make([]byte, 16)); n != 0 || !errors.Is(err, io.EOF) {
				t.Errorf("%s: read %d bytes and %v", when, n, err)
			}
		}
		_, _ = io.ReadAll(first.Body)
		r.idle.Put(c)
		expectEOF("while the connection is idle")

		second, again := r.start(t, http.MethodGet, "/second", nil)
		defer second.Body.Close()
		expectEOF("while it serves another request")
		if got, err := io.ReadAll(second.Body); again != c || string(got) != "/second" || err != nil {
			t.Errorf("got %q and %v; on the same connection: %v", got, err, again == c)
		}
		r.idle.Put(again)
	})
}
