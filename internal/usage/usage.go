// Package usage exports what customers have used of their quotas, period by period.
package usage

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"sluice/internal/customers"
	"sluice/limit"
	"sluice/proxy/identity"
	"sluice/proxy/policy"
)

// accountsAtOnce bounds the histories that an export holds in memory.
const accountsAtOnce = 256

// A Period is what one customer used of one quota in one period.
type Period struct {
	Customer string    `json:"customer"`
	Limit    string    `json:"limit"`
	Route    string    `json:"route,omitzero"` // for a limit whose per includes route
	Start    time.Time `json:"start"`
	End      time.Time `json:"end"`
	Used     int64     `json:"used"`    // may exceed allowed
	Allowed  *int64    `json:"allowed"` // with grants; null for an unlimited quota
}

// PeriodOf describes a period of an account.
func PeriodOf(a limit.Account, u limit.Usage) Period {
	p := Period{Customer: string(identity.KeyIDNamed(a.Client)), Limit: a.Name, Route: a.Scope, Start: u.Start, End: u.End, Used: u.Used}
	if !u.Unlimited {
		p.Allowed = &u.Allowed
	}
	return p
}

// AccountOf returns the account that a charge of a metered quota draws on.
func AccountOf(c limit.Charge) limit.Account {
	return limit.Account{Client: c.Client, Name: c.Limit.Name(), Scope: c.Scope, Limit: c.Limit}
}

// A Query selects the periods that overlap the span from From up to To. A zero
// time leaves that end open, and two ask for the current periods.
type Query struct {
	From, To time.Time
	Customer string // "" for all
}

// A Source is where usage is read from.
type Source struct {
	Limiter   *limit.Limiter
	Table     *policy.Table
	Customers *customers.Index
}

// Periods yields batches, which may be empty, in the order of customer, limit and start. It ends after an error.
func (s Source) Periods(q Query) iter.Seq2[[]Period, error] {
	return func(yield func([]Period, error) bool) {
		listed, err := s.listedAccounts(q.Customer)
		if err != nil {
			yield(nil, err)
			return
		}
		var batch []limit.Account
		for _, client := range s.clients(q.Customer, listed) {
			n := 0
			for n < len(listed) && listed[n].Client == client {
				n++
			}
			batch, listed = append(batch, s.accountsOf(client, listed[:n])...), listed[n:]
			if len(batch) < accountsAtOnce {
				continue
			}
			if periods, err := s.read(batch, q); !yield(periods, err) || err != nil {
				return
			}
			batch = batch[:0]
		}
		yield(s.read(batch, q))
	}
}

// listedAccounts returns the accounts that have usage, sorted by client. Only this
// list knows of deleted customers, those with only a token, and the quotas of earlier plans.
func (s Source) listedAccounts(customer string) (all []limit.Account, _ error) {
	if customer != "" {
		return s.Limiter.AccountsOf(identity.KeyID(customer).Name())
	}
	for some, err := range s.Limiter.Accounts() {
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	slices.SortFunc(all, func(a, b limit.Account) int { return strings.Compare(a.Client, b.Client) })
	return all, nil
}

// clients returns, sorted, the limiter's names of all who have a record or usage.
func (s Source) clients(customer string, listed []limit.Account) (names []string) {
	if customer != "" {
		return []string{identity.KeyID(customer).Name()}
	}
	for id := range s.Customers.Lines() {
		names = append(names, identity.KeyID(id).Name())
	}
	for _, a := range listed {
		names = append(names, a.Client)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// accountsOf joins a client's present quotas and its listed accounts. The present
// one stands for both, since it has today's size and calendar.
func (s Source) accountsOf(client string, listed []limit.Account) (accounts []limit.Account) {
	if customer, ok := s.Customers.Customer(identity.KeyIDNamed(client)); ok {
		for _, c := range s.Table.Quotas(customer) {
			accounts = append(accounts, AccountOf(c.Charge))
		}
	}
	byName := func(a, b limit.Account) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Scope, b.Scope))
	}
	accounts = append(accounts, listed...)
	slices.SortStableFunc(accounts, byName)
	return slices.CompactFunc(accounts, func(a, b limit.Account) bool { return byName(a, b) == 0 })
}

func (s Source) read(accounts []limit.Account, q Query) (periods []Period, _ error) {
	histories, err := s.Limiter.History(accounts, q.From, q.To)
	for i, history := range histories {
		for _, u := range history {
			periods = append(periods, PeriodOf(accounts[i], u))
		}
	}
	return periods, err
}
