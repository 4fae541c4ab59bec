package cost

import (
	"math"
	"strconv"
)

// Max is the highest cost. A larger number is taken for a fault of the backend, such as -1 as an
// unsigned integer, and is unreadable. Costs up to it are exact in a float64, which Redis's Lua uses.
const Max = 1_000_000_000_000_000

// amount is a sum of the numbers in a response. The zero value is a cost that is missing.
type amount struct {
	sum        float64
	found      bool
	unreadable bool
}

// parseAmount reads one number. Anything negative is unreadable, so that no response earns units.
func parseAmount(text string) amount {
	n, err := strconv.ParseFloat(text, 64)
	if err == nil && n >= 0 && n <= Max {
		return amount{sum: n, found: true}
	}
	return amount{unreadable: true}
}

func (a amount) plus(b amount) amount {
	return amount{a.sum + b.sum, a.found || b.found, a.unreadable || b.unreadable}
}

// cost rounds up, so that many small responses are not free.
func (a amount) cost() (int64, bool) {
	if !a.found || a.unreadable || a.sum > Max {
		return 0, false
	}
	// Fractions that add up to a whole number may exceed it by a rounding error.
	if whole := math.Floor(a.sum); whole > 0 && a.sum-whole < 1e-9 {
		return int64(whole), true
	}
	return int64(math.Ceil(a.sum)), true
}
