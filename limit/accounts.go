package limit

import (
	"iter"
	"slices"
	"sync"
	"time"

	"sluice/limit/internal/batch"
	"sluice/limit/internal/script"
	"sluice/scripts"
)

// An Account is one bucket of a quota whose usage is kept.
type Account struct {
	Client, Name, Scope string // as in its charges; Name is the limit's
	// Limit is the quota as it now applies to the client, or nil if that is not known.
	// With it, the current period has today's size and calendar.
	Limit *Limit
}

// pagesAtOnce keeps a script call short: with a million accounts it reads 8,000.
const pagesAtOnce = 32

// Accounts gives every account that has usage, once, in batches and in no particular
// order. A few may have none left. Their Limit is nil. It ends after an error.
func (l *Limiter) Accounts() iter.Seq2[[]Account, error] {
	return func(yield func([]Account, error) bool) {
		l.listAgain()
		for first := 0; first < script.IndexPages; first += pagesAtOnce {
			accounts, err := l.readPages(first)
			if (len(accounts) > 0 || err != nil) && (!yield(accounts, err) || err != nil) {
				return
			}
		}
	}
}

// AccountsOf returns the accounts that Accounts gives for one client.
func (l *Limiter) AccountsOf(client string) ([]Account, error) {
	l.listAgain()
	accounts, err := l.readAccounts([]script.Op{script.ReadPageOf(client)})
	return slices.DeleteFunc(accounts, func(a Account) bool { return a.Client != client }), err
}

func (l *Limiter) readPages(first int) ([]Account, error) {
	ops := make([]script.Op, pagesAtOnce)
	for i := range ops {
		ops[i] = script.ReadPage(first + i)
	}
	return l.readAccounts(ops)
}

func (l *Limiter) readAccounts(ops []script.Op) (accounts []Account, _ error) {
	if err := l.main.DoAll(new(batch.Job), ops, nil); err != nil {
		return nil, unavailable(err)
	}
	for i := range ops {
		for _, a := range ops[i].Accounts() {
			accounts = append(accounts, Account{Client: a.Client, Name: a.Name, Scope: a.Scope})
		}
	}
	return accounts, nil
}

// unlisted holds the accounts that the index may lack, because Redis failed. Only metered
// clients get in, and nobody can make more of those. The zero value is empty.
type unlisted struct {
	mu       sync.Mutex
	accounts map[script.Account]*Limit
}

func (c *Charge) account() script.Account {
	return script.Account{Client: c.Client, Name: c.Limit.spec.Name, Scope: c.Scope}
}

func (u *unlisted) add(a script.Account, quota *Limit) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.accounts == nil {
		u.accounts = map[script.Account]*Limit{}
	}
	u.accounts[a] = quota
}

// addAll adds the metered quotas among the ops' charges.
func (u *unlisted) addAll(charges []Charge, ops []script.Op) {
	for i := range ops {
		if c := &charges[ops[i].Index]; c.Metered && c.Limit.spec.Algorithm == Quota {
			u.add(c.account(), c.Limit)
		}
	}
}

// listing returns the op that lists an account for as long as its key can last, which is
// up to a month longer than the usage of its current period is kept.
func (l *Limiter) listing(a script.Account, quota *Limit) script.Op {
	nextEnd := time.UnixMicro(int64(quota.periodsAround(l.clock())[4]))
	return a.List(nextEnd.Add(scripts.KeptFor + 31*day).Unix())
}

// list puts the charge's account in the index, now or when Redis is back.
func (l *Limiter) list(c *Charge) {
	if l.main.Do(new(batch.Job), []script.Op{l.listing(c.account(), c.Limit)}) != nil {
		l.unlisted.add(c.account(), c.Limit)
	}
}

// listAgain lists the unlisted accounts, as far as Redis is up.
func (l *Limiter) listAgain() {
	if !l.anyStoreUp() {
		return
	}
	l.unlisted.mu.Lock()
	quotas := l.unlisted.accounts
	l.unlisted.accounts = nil
	l.unlisted.mu.Unlock()

	var accounts []script.Account
	var ops []script.Op
	for a, quota := range quotas {
		op := l.listing(a, quota)
		op.Index = len(accounts)
		accounts, ops = append(accounts, a), append(ops, op)
	}
	for some := range slices.Chunk(ops, historiesAtOnce) {
		_ = l.main.DoAll(new(batch.Job), some, func(failed *batch.Job) {
			for _, op := range failed.Ops {
				l.unlisted.add(accounts[op.Index], quotas[accounts[op.Index]])
			}
		})
	}
}

func (l *Limiter) anyStoreUp() bool {
	if l.redis == nil {
		return true
	}
	up, _ := l.redis.ShardsUp()
	return up > 0
}
