//go:build linux

package main

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// A program is a contender, by the name of its command.
type program string

const (
	sluice   program = "sluice"
	released program = "released" // the last release of Sluice
	traefik  program = "traefik"
	nginx    program = "nginx"
	haproxy  program = "haproxy"
)

// A storeKind says where a contender counts.
type storeKind int

const (
	single   storeKind = iota
	embedded           // in its own process
	cluster
	distant // a single Redis behind the relay
	crowded // a single Redis with a million other keys
)

// A setup is what a contender is asked to do. Each program's template turns it
// into a config.
type setup struct {
	Limits    []rule
	Store     storeKind
	Routes    int // this many prefixes /r0/, /r1/, ... in place of /
	TLS       bool
	AccessLog bool
	Siege     bool // nginx limits each /16, and HAProxy each address

	// The rest is for Sluice only.
	Admin       bool
	Keys        int  // clients are API keys, and the file holds this many
	KeysInRedis bool // Redis holds them instead, as many as the scale leaves
	JWT         bool // clients send tokens in place of their keys
	Forwarded   bool // clients are addresses, taken from X-Forwarded-For
	MaxInFlight int
	ReadOnly    bool // its temporary folder takes no file
	Challenge   bool
	FreePasses  bool // a puzzle takes no work
	Trusting    bool // X-Forwarded-For gives the address, though X-Client tells clients apart
	Conditions  bool // twenty that never hold, and an ip_file
}

// A rule is a limit of Count in a Unit of time, all of which may come at once.
type rule struct {
	Name      string
	Algorithm string // "" for a token bucket
	Per       string // "" for the X-Client header
	Count     int
	Unit      string
	More      string // further settings, as YAML
}

// Seconds is the length of the unit, for the units that the peers take.
func (r rule) Seconds() int {
	return int(map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour}[r.Unit].Seconds())
}

// ClientHeader is the header that tells clients apart.
func (s setup) ClientHeader() string {
	switch {
	case s.Forwarded:
		return "X-Forwarded-For"
	case s.JWT:
		return "Authorization"
	case s.Keys > 0:
		return "X-API-Key"
	}
	return "X-Client"
}

// What a browser says of itself, and asks for.
const (
	browserAgent  = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
	browserAccept = "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7"
)

// clientPrefix starts the name of each numbered client.
const clientPrefix = "client-"

func clientName(n int) string { return clientPrefix + strconv.Itoa(n) }

// expect is an error unless status is the wanted one.
func expect(want, status int, err error) error {
	if err == nil && status != want {
		return fmt.Errorf("got status %d, want %d %s", status, want, http.StatusText(want))
	}
	return err
}
