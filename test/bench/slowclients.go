//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	slowSlots   = 6
	slowClients = 500 // of each kind
	slowSize    = 8 << 20
	slowRate    = 600 // bytes a second
	// slowArrival is the time in which the backend works through the first requests of the slow clients.
	slowArrival = 10 * time.Second
)

// measureSlowClients times a visitor's requests, one after another: alone, while all the slow
// clients arrive at once from a network each, and for as long again afterwards.
func measureSlowClients(ctx context.Context, s *stage) error {
	t := table{{"Temporary folder", "Alone, median", "While they arrive, slowest", "Afterwards, median", "Afterwards, slowest", "Most at the backend"}}
	for _, folder := range []string{"writable", "read-only"} {
		backend := &slowBackend{slots: make(chan struct{}, slowSlots), service: 50 * time.Millisecond, write: writeLargeFile}
		alone, arrival, after, err := s.visitAmongSlowClients(ctx, backend, folder == "read-only")
		if err != nil {
			return fmt.Errorf("with a %s folder: %w", folder, err)
		}
		slowest := slices.Max(after)
		s.report.judge("with a "+folder+" folder the visitor takes at most twice as long", millis(slowest), slowest <= 2*median(alone))
		t.add(folder, millis(median(alone)), millis(slices.Max(arrival)), millis(median(after)), millis(slowest), whole(backend.count(0)))
	}
	t.print()
	return nil
}

var largeFile = make([]byte, slowSize)

func writeLargeFile(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/file" {
		w.Header().Set("Content-Length", strconv.Itoa(slowSize))
		_, _ = w.Write(largeFile) // its client may be cut off
	} else {
		_, _ = io.WriteString(w, "page")
	}
}

func (s *stage) visitAmongSlowClients(ctx context.Context, backend http.Handler, readOnly bool) (alone, arrival, after []float64, err error) {
	s = s.scene()
	defer s.close()
	server := httptest.NewServer(backend)
	s.onClose(server.Close)
	s.backend = server.Listener.Addr().String()
	c, err := s.startContender(ctx, sluice, setup{Store: embedded, Forwarded: true, MaxInFlight: slowSlots, ReadOnly: readOnly})
	if err == nil {
		alone, err = c.timeVisits(ctx, time.Second, 1)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for i := range 2 * slowClients {
		clients.Go(func() { keepTransferring(ctx, c.Listen, i) })
	}
	if arrival, err = c.timeVisits(ctx, slowArrival, 1); err == nil {
		after, err = c.timeVisits(ctx, slowArrival, 1)
	}
	return alone, arrival, after, err
}

// keepTransferring is slow client number i, which starts again whenever its transfer ends.
func keepTransferring(ctx context.Context, addr string, i int) {
	head := fmt.Sprintf("GET /file?%d HTTP/1.1\r\n", i)
	if i%2 == 0 {
		head = fmt.Sprintf("POST /upload HTTP/1.1\r\nContent-Length: %d\r\n", slowSize)
	}
	head += fmt.Sprintf("Host: site\r\nConnection: close\r\nX-Forwarded-For: %d.%d.0.1\r\n\r\n", 11+i/250, i%250)
	for piece := make([]byte, slowRate); ctx.Err() == nil; pause(ctx, time.Second) {
		c, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			continue
		}
		unwatch, move := context.AfterFunc(ctx, func() { _ = c.Close() }), c.Read
		if i%2 == 0 {
			move = c.Write
		}
		for _, err = io.WriteString(c, head); err == nil; pause(ctx, time.Second) {
			_, err = move(piece)
		}
		unwatch()
		_ = c.Close()
	}
}
