package budget

import (
	"net/netip"
	"sync"
	"time"
)

// A Connection is what the budget needs of a client's connection.
type Connection interface {
	// Quiet is the time since a byte last moved.
	Quiet() time.Duration
	// Evict closes the connection, and must lead to Account.Close. It is told
	// whether that interrupts a request. It may be called for a closed connection.
	Evict(busy bool)
}

// A Client is the party that a connection counts against.
type Client struct {
	Addr    netip.Addr
	Trusted bool // it is a trusted proxy, whose connections are closed last
}

// An Account is what one connection and its running requests hold. Any call that
// adds to it may close connections, this one included, before it returns.
type Account struct {
	budget *Budget
	conn   Connection

	mu       sync.Mutex
	client   Client
	own      Amounts // held by the connection itself, until it closes
	requests Amounts // held by its running requests, until they end
	running  int
	closed   bool
	closedAt time.Time // set only if requests were running then
}

// NewAccount returns the account of a new connection, which counts once it is opened.
func (b *Budget) NewAccount(conn Connection, client Client) *Account {
	return &Account{budget: b, conn: conn, client: client}
}

// Open charges the first amounts. From now on the connection may be evicted.
//
// It waits for an eviction only when descriptors are short. If accepting paused for
// memory too, new visitors would queue in the kernel behind the whole of a flood.
func (a *Account) Open(amounts Amounts) {
	b := a.budget
	a.mu.Lock()
	if !a.closed {
		b.remember(a)
		a.add(&a.own, amounts, 1)
	}
	a.mu.Unlock()
	a.awaitDescriptors()
	if b.excess(Memory) > 0 {
		b.startEvicting()
	}
}

// SetClient moves the account to another client, such as the one in a PROXY header.
func (a *Account) SetClient(client Client) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.client = client
}

// Add changes what the connection itself holds. A negative amount gives some back.
// It reports whether the connection is still open.
func (a *Account) Add(amounts Amounts) (open bool) {
	a.mu.Lock()
	if open = !a.closed; open {
		a.add(&a.own, amounts, 1)
	}
	a.mu.Unlock()
	if open && (amounts[Descriptors] > 0 || amounts[Memory] > 0) && a.budget.enforce() {
		return !a.state().closed
	}
	return open
}

// StartRequest charges for a request until EndRequest is called with the same
// amounts. If the connection is closed, or has to be closed now, it charges
// nothing and returns false.
func (a *Account) StartRequest(amounts Amounts) bool {
	a.mu.Lock()
	if a.closed {
		a.mu.Unlock()
		return false
	}
	a.running++
	a.add(&a.requests, amounts, 1)
	a.mu.Unlock()
	if !a.budget.enforce() {
		return true
	}
	if a.awaitDescriptors(); a.state().closed {
		a.EndRequest(amounts)
		return false
	}
	return true
}

// awaitDescriptors returns when descriptors are within their limit, or the connection
// has closed. After an eviction they may not be yet: the requests of the closed
// connections keep their backend connections for a moment.
func (a *Account) awaitDescriptors() {
	const pause = 10 * time.Millisecond
	for tries := 0; a.budget.excess(Descriptors) > 0 && tries < int(2*cleanupTime/pause); tries++ {
		if tries > 0 {
			time.Sleep(pause)
		}
		if <-a.budget.startEvicting(); a.state().closed {
			return
		}
	}
}

// EndRequest gives back what StartRequest charged.
func (a *Account) EndRequest(amounts Amounts) {
	a.mu.Lock()
	a.running--
	a.add(&a.requests, amounts, -1)
	finished := a.closed && a.running == 0
	a.mu.Unlock()
	if finished {
		a.budget.forget(a)
	}
}

// Close gives back what the connection itself holds. It may be called again.
func (a *Account) Close() {
	a.mu.Lock()
	if !a.closed {
		requests := a.requests
		a.add(&a.own, a.own, -1)
		a.add(&a.requests, requests, -1)
		if a.closed = true; a.running > 0 {
			a.closedAt = time.Now()
		}
		a.add(&a.requests, requests, 1) // which now counts as closing
	}
	finished := a.running == 0
	a.mu.Unlock()
	if finished {
		a.budget.forget(a)
	}
}

// add changes one part of the account and the budget's totals alike. The caller holds a.mu.
func (a *Account) add(part *Amounts, amounts Amounts, sign int64) {
	for r, amount := range amounts {
		if amount == 0 {
			continue
		}
		part[r] += sign * amount
		if totals := &a.budget.resources[r]; a.closed {
			totals.closing.Add(sign * amount)
		} else {
			totals.open.Add(sign * amount)
		}
	}
}

// accountState is an account at one moment.
type accountState struct {
	client       Client
	held         Amounts
	busy, closed bool
	closedAt     time.Time
}

func (a *Account) state() accountState {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := accountState{client: a.client, busy: a.running > 0, closed: a.closed, closedAt: a.closedAt}
	for r := range s.held {
		s.held[r] = a.own[r] + a.requests[r]
	}
	return s
}

func (b *Budget) remember(a *Account) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.accounts[a] = struct{}{}
}

func (b *Budget) forget(a *Account) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.accounts, a)
}
