package wire

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

// startRead returns the outcome of a Read, once that has blocked or ended.
func startRead(c *Conn) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		_, err := c.Read(make([]byte, 1))
		outcome <- err
	}()
	synctest.Wait()
	return outcome
}

func TestOnlyTheLastReadDeadlineCounts(t *testing.T) {
	const none, past = 0, -time.Hour
	for _, deadlines := range [][]time.Duration{{1, 5}, {5, 1}, {1, none, 5}, {past, 3}, {3, past}, {past, none, 2}, {none, 4, 2, 6}} {
		for before := range deadlines { // so many are set before the read begins
			synctest.Test(t, func(t *testing.T) {
				near, _ := net.Pipe()
				c, start := NewConn(near), time.Now()
				var outcome <-chan error
				for i, d := range deadlines {
					if i == before {
						outcome = startRead(c)
					}
					if d == none {
						_ = c.SetReadDeadline(time.Time{})
					} else {
						_ = c.SetReadDeadline(start.Add(d))
					}
				}
				err := <-outcome
				if deadlines[0] == past && time.Since(start) == 0 { // it met the interruption, which is now over
					err = <-startRead(c)
				}
				if want := max(deadlines[len(deadlines)-1], 0); !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(start) != want {
					t.Errorf("deadlines %v, %d of them before the read: got %v after %v", deadlines, before, err, time.Since(start))
				}
			})
		}
	}
}

func TestHeldReadSeesAHangUpOnceItIsWatchedFor(t *testing.T) {
	watch := func(c *Conn) {
		WatchHangUp(new(http.Request).WithContext(WithClient(t.Context(), &Client{Conn: c})))
	}
	for _, x := range []struct {
		release func(*Conn)
		want    error
	}{
		{watch, io.EOF},
		{func(c *Conn) { _ = c.SetReadDeadline(time.Unix(1, 0)) }, os.ErrDeadlineExceeded},
		{func(c *Conn) { _ = c.Close() }, io.ErrClosedPipe},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			c := NewConn(near)
			c.HoldReads()
			_ = far.Close()
			outcome := startRead(c)
			if len(outcome) > 0 {
				t.Error("the read was not held")
			}
			if x.release(c); !errors.Is(<-outcome, x.want) {
				t.Errorf("the read did not end with %v", x.want)
			}
		})
	}
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		c := NewConn(near)
		watch(c) // as for an upload that waits in the queue
		c.HoldReads()
		if _ = far.Close(); len(startRead(c)) == 0 {
			t.Error("a read was held although the client is watched")
		}
	})
}
