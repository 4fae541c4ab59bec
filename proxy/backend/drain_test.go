package backend

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/proxy/backend/spool"
)

// slowClient takes a second over each write, and leaves after so many.
type slowClient struct {
	*httptest.ResponseRecorder
	writesLeft int
}

func (c *slowClient) Write(p []byte) (int, error) {
	time.Sleep(time.Second)
	if c.writesLeft--; c.writesLeft < 0 {
		return 0, errors.New("the client has left")
	}
	return c.ResponseRecorder.Write(p)
}

func TestBodyIsMeteredInTheBackendsOwnTime(t *testing.T) {
	body := strings.Repeat("0123456", 100_000)
	for _, slots := range []int{0, 1} {
		for _, writes := range []int{2, 1000} {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, func(c net.Conn, _ *http.Request) {
					// httputil's timer must flush the headers first: in a bubble, time stands still while it waits for a lock.
					say(c, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
					time.Sleep(time.Second)
					say(c, fmt.Sprintf("%x\r\n%s\r\n0\r\nCost: 7\r\n\r\n", len(body), body))
				}, func(c *Config) { c.MaxInFlight = slots })
				client, copied := &slowClient{httptest.NewRecorder(), writes}, new(bytes.Buffer)
				res := r.send(t, client)
				res.CopyBody(copied)
				res.Hide([]string{"Cost"})
				time.AfterFunc(3*time.Second/2, func() { r.expectInFlight(t, 1-slots) })
				func() {
					defer res.Close()
					defer func() { _ = recover() }()
					res.Relay()
				}()
				u := res.Usage()
				if copied.String() != body || !u.Complete || u.Time != time.Second || u.Hidden.Get("Cost") != "7" || r.set.Buffered() != (spool.Size{}) {
					t.Errorf("%d slots, %d writes: copied %d bytes, with %+v", slots, writes, copied.Len(), u)
				}
				if (client.Body.String() == body) != (writes > 2) {
					t.Errorf("%d slots, %d writes: the client got %d bytes", slots, writes, client.Body.Len())
				}
			})
		}
	}
}

// slowUpload takes a second over each read.
type slowUpload struct{ io.Reader }

func (r slowUpload) Read(p []byte) (int, error) {
	time.Sleep(time.Second)
	return r.Reader.Read(p)
}

func TestSlowUploadIsNotBackendTime(t *testing.T) {
	for _, slots := range []int{0, 1} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, func(c net.Conn, req *http.Request) {
				_, _ = io.Copy(io.Discard, req.Body)
				time.Sleep(time.Second)
				say(c, shortAnswer)
			}, func(c *Config) { c.MaxInFlight = slots })
			upload := httptest.NewRequest(http.MethodPost, "/", slowUpload{strings.NewReader(strings.Repeat("x", 200_000))})
			res, failure := r.set.pools["app"].Send(httptest.NewRecorder(), upload, Request{Target: "/"})
			if failure != nil {
				t.Fatal(failure.Cause)
			}
			res.Relay()
			if res.Close(); res.Usage().Time != time.Second {
				t.Errorf("%d slots: got %v", slots, res.Usage().Time)
			}
		})
	}
}
