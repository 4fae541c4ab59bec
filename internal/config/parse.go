package config

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"sluice/limit"
	"sluice/proxy"
)

// The parsers below record a fault for text that they cannot read. For that,
// and for a value that is not set, they return their fallback or the zero value.

const (
	maxName  = 128
	maxCount = 1_000_000_000     // of connections and queue places
	maxUnits = 1_000_000_000_000 // of a limit's units
)

func (r *report) boolean(v value) bool {
	switch strings.ToLower(v.text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		if v.usable() {
			r.fault(v, "%q is neither true nor false: write one of those", v.text)
		}
	}
	return false
}

func (r *report) integer(v value, least, most, fallback int64) int64 {
	if !v.usable() {
		return fallback
	}
	n, err := strconv.ParseInt(strings.ReplaceAll(v.text, "_", ""), 10, 64)
	if err != nil || n < least || n > most {
		r.fault(v, "%q is not allowed: write a whole number from %d to %d", v.text, least, most)
		return fallback
	}
	return n
}

// duration reads Go's forms (1h30m) and the periods of a rate (7d, 30 min).
func (r *report) duration(v value, least, fallback time.Duration) time.Duration {
	if !v.usable() {
		return fallback
	}
	if v.text != "" && strings.Trim(v.text, "0123456789._") == "" {
		r.fault(v, "%q has no unit: write %ss", v.text, v.text)
		return fallback
	}
	d, err := time.ParseDuration(v.text)
	if err != nil {
		rate, err := limit.ParseRate("1/" + v.text)
		if err != nil || rate.Months > 0 || !strings.ContainsAny(v.text, "0123456789") {
			r.fault(v, "%q is not a duration: write one such as 250ms, 30s, 15m, 1h30m or 7d", v.text)
			return fallback
		}
		d = rate.Period
	}
	if d < least {
		r.fault(v, "%q is too short: use %s or more", v.text, least)
		return fallback
	}
	return d
}

// choice returns the index of v among the names.
func (r *report) choice(v value, names ...string) int {
	i := slices.Index(names, strings.ToLower(v.text))
	if i < 0 && v.usable() {
		r.fault(v, "%q is not a choice: %s", v.text, suggest(v.text, names))
	}
	return max(i, 0)
}

// enum returns the option that v names, or else the first.
func enum[T fmt.Stringer](r *report, v value, options ...T) T {
	names := make([]string, len(options))
	for i, option := range options {
		names[i] = option.String()
	}
	return options[r.choice(v, names...)]
}

// filled returns text that must not be empty when it is set.
func (r *report) filled(v value) string {
	if v.usable() && v.text == "" {
		r.fault(v, "is empty: give it a value, or remove it")
	}
	return v.text
}

// need reports whether a section has a setting that it cannot do without.
func (r *report) need(section, v value, example string) bool {
	if v.key == "" {
		key, _, _ := strings.Cut(example, ":")
		r.fault(section, "%s is missing: add it, as in %s", key, example)
	}
	return v.usable()
}

// validName reports whether a name or key id can stand in a header, a metric
// label and a log line.
func validName(name string) bool {
	odd := func(c rune) bool { return !unicode.IsPrint(c) || c == utf8.RuneError }
	return name != "" && len(name) <= maxName && name == strings.TrimSpace(name) && !strings.ContainsFunc(name, odd)
}

func (r *report) headerName(v value) string {
	if v.usable() && !httpguts.ValidHeaderFieldName(v.text) {
		r.fault(v, "%q is not a header's name: write the name alone, such as X-Real-IP", v.text)
	}
	return v.text
}

// target reads what follows the host in a URL that Sluice asks for.
func (r *report) target(v value) string {
	_, err := url.ParseRequestURI(v.text)
	if v.usable() && (err != nil || !strings.HasPrefix(v.text, "/") || strings.ContainsAny(v.text, " #")) {
		r.fault(v, "%q is not a path: start it with /, and leave out spaces and #", v.text)
	}
	return v.text
}

func (r *report) address(v value) string {
	if !v.usable() {
		return ""
	}
	host, port, err := net.SplitHostPort(v.text)
	_, portErr := strconv.ParseUint(port, 10, 16)
	if _, err := strconv.ParseUint(v.text, 10, 16); err == nil {
		r.fault(v, `%q is only a port: write "127.0.0.1:%s", or ":%[2]s" for every interface`, v.text, v.text)
		return ""
	}
	if err != nil || portErr != nil || strings.ContainsAny(host, "/@ ") {
		r.fault(v, `%q is not an address: write HOST:PORT, such as "127.0.0.1:8080", "[::1]:8080" or ":8080"`, v.text)
		return ""
	}
	return v.text
}

// networks reads addresses and CIDRs.
func (r *report) networks(values []value) []netip.Prefix {
	var networks []netip.Prefix
	for _, v := range values {
		network, err := netip.ParsePrefix(v.text)
		if addr, addrErr := netip.ParseAddr(v.text); addrErr == nil {
			network, err = addr.Prefix(addr.BitLen())
		}
		if err != nil {
			r.fault(v, "%q is not an address or a network: write one such as 192.0.2.7, 10.0.0.0/8 or 2001:db8::/32", v.text)
			continue
		}
		networks = append(networks, proxy.PlainNetwork(network))
	}
	return networks
}
