package proxy

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"sluice/proxy/backend"
)

// runningRequests lists the requests that are being served, so that a new block can end
// them. It is split into many lists, so that requests seldom meet at a lock.
type runningRequests struct {
	lists [64]runningList
	next  atomic.Uint32
}

type runningList struct {
	mu       sync.Mutex
	requests []*runningRequest
	_        [32]byte // fills a cache line
}

// A runningRequest is part of a pooled requestState, and keeps to one list.
type runningRequest struct {
	list   *runningList
	index  int
	w      http.ResponseWriter
	r      *http.Request
	handle backend.Handle
}

func (all *runningRequests) add(one *runningRequest, w http.ResponseWriter, r *http.Request) {
	if one.list == nil {
		one.list = &all.lists[all.next.Add(1)%uint32(len(all.lists))]
	}
	list := one.list
	list.mu.Lock()
	defer list.mu.Unlock()
	one.w, one.r, one.index = w, r, len(list.requests)
	list.requests = append(list.requests, one)
}

// remove reports whether the request's connection must be closed, although its answer does not
// say so. Once a read has been interrupted, net/http cancels every later request on it.
func (one *runningRequest) remove() (mustClose bool) {
	list := one.list
	list.mu.Lock()
	defer list.mu.Unlock()
	last := len(list.requests) - 1
	moved := list.requests[last]
	list.requests[one.index], moved.index = moved, one.index
	list.requests[last], list.requests = nil, list.requests[:last]

	mustClose = one.handle.Blocked() && one.r.ProtoMajor == 1 && one.r.ContentLength != 0 && one.w.Header().Get("Connection") != "close"
	*one = runningRequest{list: list}
	return mustClose
}

// end ends the requests that are blocked, and waits for none of them.
func (all *runningRequests) end(blocked func(*http.Request) bool) {
	var ends []func()
	for i := range all.lists {
		list := &all.lists[i]
		list.mu.Lock()
		for _, one := range list.requests {
			if !one.handle.Blocked() && blocked(one.r) {
				ends = append(ends, one.block())
			}
		}
		list.mu.Unlock()
	}
	for _, end := range ends {
		end()
	}
}

func (one *runningRequest) block() (end func()) {
	end = one.handle.Block()
	if one.r.ContentLength != 0 { // a limit may be waiting for a field of the body
		_ = http.NewResponseController(one.w).SetReadDeadline(time.Unix(1, 0))
	}
	return end
}
