package policy

import (
	"sluice/proxy/identity"
	"sluice/proxy/identity/token"
	"sluice/proxy/request"
)

// WithKeys returns a table like t that asks another store.
func (t *Table) WithKeys(store identity.KeyStore) *Table {
	other := *t
	other.keys, other.config.APIKeys.Store = store, store
	return &other
}

// WithTokens returns a table like t that asks another verifier, made for its APIKeys.JWT.
func (t *Table) WithTokens(verifier *token.Verifier) *Table {
	other := *t
	other.tokens = verifier
	return &other
}

// findCustomer returns the customer of the first valid token or key that the
// request carries, and notes in m what became of a token.
func (t *Table) findCustomer(r *request.Request, m *Match) (identity.Customer, bool) {
	switch {
	case r.KeyID != "" && t.tokens == nil:
		return t.keys.Customer(identity.KeyID(r.KeyID))
	case r.KeyID != "": // a log has the id, but not the token
		return t.customerOf(token.Holder{ID: r.KeyID, Plan: t.config.APIKeys.JWT.DefaultPlan}), true
	}
	for _, place := range t.config.APIKeys.From {
		secret := place.Value(r)
		if secret == "" {
			continue
		}
		result := token.None
		if t.tokens != nil {
			var holder token.Holder
			if holder, result = t.tokens.Verify(secret, m.Client.Addr, r.Time); result == token.Valid {
				m.Token = result
				return t.customerOf(holder), true
			}
		}
		if customer, ok := t.keys.Find(secret, r.Time); ok { // a stored key may look like a token
			m.Token = token.None
			return customer, true
		}
		if result != token.None && !m.Token.Undecided() {
			m.Token = result
		}
	}
	return identity.Customer{}, false
}

// customerOf prefers a stored record to what a token says.
func (t *Table) customerOf(holder token.Holder) identity.Customer {
	if customer, ok := t.keys.Customer(identity.KeyID(holder.ID)); ok {
		return customer
	}
	return identity.Customer{ID: identity.KeyID(holder.ID), Plan: holder.Plan}
}

// Customer returns the customer with an id, if it is stored or this instance
// remembers a token of its. It is too slow for a request's path.
func (t *Table) Customer(id identity.KeyID) (identity.Customer, bool) {
	if customer, ok := t.keys.Customer(id); ok || t.tokens == nil {
		return customer, ok
	}
	if holder, seen := t.tokens.Recall(string(id)); seen {
		return identity.Customer{ID: id, Plan: holder.Plan}, true
	}
	return identity.Customer{}, false
}

// mayHoldToken reports whether an operator's text could be the id in a token that this instance has not seen.
func (t *Table) mayHoldToken(text string) bool {
	_, notAddress := identity.ParseNetwork(text)
	return t.tokens != nil && notAddress != nil && t.config.APIKeys.JWT.ValidID(string(identity.KeyIDNamed(text)))
}
