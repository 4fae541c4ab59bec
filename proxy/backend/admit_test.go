package backend

import (
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sluice/proxy/backend/slow"
)

func TestGatesKeepNoPlaceOfAnEndedRequest(t *testing.T) {
	for size, want := range map[slow.Size]int32{slow.Large: 3, slow.Unfit: 2} {
		synctest.Test(t, func(t *testing.T) {
			var downloads atomic.Int32
			r := newRig(t, func(c net.Conn, req *http.Request) {
				if req.URL.Path == "/file" {
					downloads.Add(1)
				}
				time.Sleep(2 * time.Second)
				say(c, "HTTP/1.1 204 No Content\r\n\r\n")
			}, func(c *Config) { c.MaxInFlight, c.QueueTimeout = 4, 3*time.Second })
			r.failure = make(chan *Failure, 20)
			var clients sync.WaitGroup
			ask := func(n int, path string, patience time.Duration) {
				for range n {
					clients.Go(func() {
						ctx, cancel := context.WithTimeout(t.Context(), patience)
						defer cancel()
						req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://front"+path, nil)
						if res, err := r.client.Do(req); err == nil {
							_ = res.Body.Close()
						}
					})
				}
				synctest.Wait()
			}
			ask(4, "/page", time.Hour)
			ask(6, "/file", time.Hour) // these find the mark only once they have a slot
			r.pool.targets.Mark("/file", size)
			ask(4, "/file", time.Second) // these leave, from the gate or from the queue
			clients.Wait()
			synctest.Wait()
			if got := downloads.Load(); got != want {
				t.Errorf("size %d: %d downloads got a slot in time, want %d", size, got, want)
			}
			for i, q := range r.pool.queues() {
				if left := q.Stats(); left.InFlight != 0 || left.Waiting != 0 {
					t.Errorf("size %d: queue %d is left with %+v", size, i, left)
				}
			}
		})
	}
}
