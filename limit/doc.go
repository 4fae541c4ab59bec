// Package limit decides whether a request is within its limits, exactly, for any
// number of processes that share one Redis, or for one process alone.
//
// A [Limit] is made from a [Spec]. A request is a list of [Charge] values, each
// of which asks one client's bucket of one limit for some units.
// [Limiter.Decide] spends all of them or none, and fills in a [Decision]: how
// long to hold the request if it is admitted, or how long the client must wait
// if it is not. The Decision is also the receipt: [Decision.Settle] corrects the
// costs, and [Decision.Release] frees concurrency slots.
//
// The algorithms are one Lua script, in package scripts. Redis runs it, and so
// does the embedded store, which also stands in while Redis is down. Decisions
// that are asked for together share one run of the script, and a refusal is
// repeated for up to a second without one.
package limit
