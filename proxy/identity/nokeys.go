package identity

import "time"

// NoKeys is the KeyStore of a config without customers.
type NoKeys struct{}

func (NoKeys) Find(string, time.Time) (Customer, bool) { return Customer{}, false }
func (NoKeys) Customer(KeyID) (Customer, bool)         { return Customer{}, false }
func (NoKeys) KeysByPlan() map[string]int              { return nil }
func (NoKeys) Ready() bool                             { return true }
