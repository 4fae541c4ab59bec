package admin

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"sluice/proxy/identity"
	"sluice/proxy/policy"
	"sluice/proxy/policy/condition"
	"sluice/proxy/request"
)

// A Kind is what an operator's text for a client was taken for.
type Kind string

// The kinds.
const (
	KindAddress  Kind = "address"
	KindNetwork  Kind = "network"
	KindASN      Kind = "asn"
	KindCountry  Kind = "country"
	KindKey      Kind = "key"
	KindPass     Kind = "pass"
	KindGlobal   Kind = "global"
	KindSeveral  Kind = "several"
	KindValue    Kind = "value"
	KindMistyped Kind = "mistyped_address"
	KindUnknown  Kind = "unknown"
)

var kindNotes = map[Kind]string{
	KindAddress:  "Taken as an address.",
	KindNetwork:  "Taken as a network. Limits that count by address have a bucket for each address in it, which is looked up and reset by itself.",
	KindASN:      "Taken as an autonomous system.",
	KindCountry:  "Taken as a country.",
	KindKey:      "Taken as a key's id.",
	KindPass:     "Taken as the holder of a pass.",
	KindGlobal:   "Taken as the buckets that everyone shares.",
	KindSeveral:  "Taken as the values of a limit with several sources.",
	KindValue:    "Taken as the value of a header, query parameter, cookie or body field.",
	KindMistyped: "This looks like an address or a network, but is not a valid one.",
	KindUnknown:  "This is no address or network, and no key has this id: it is mistyped, or was revoked.",
}

// A Subject says who a look-up or a reset was about. It never quotes the text, which may be a secret.
type Subject struct {
	Kind    Kind     `json:"kind"`
	Blocked string   `json:"blocked,omitzero"` // "config" or "command"
	Exempt  bool     `json:"exempt,omitzero"`
	Notes   []string `json:"notes"` // all that the buckets do not show, in sentences

	// unfounded says that nothing shows the text to name a client that a reset could act on.
	unfounded bool
}

func (s *Subject) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// addressLike matches what was surely meant as an address or a network.
var addressLike = regexp.MustCompile(`^(\d+\.\d+\.[\d.]*|[[:xdigit:]]*:[[:xdigit:]]*:[[:xdigit:]:.]*)(/\d*)?$`)

// networkIn reads a network, or an address that may have a port.
func networkIn(text string) (netip.Prefix, bool) {
	if addr, ok := identity.ParseAddr(text); ok {
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	network, err := identity.ParseNetwork(text)
	return network, err == nil
}

func kindOf(table *policy.Table, text string) Kind {
	charges := table.Buckets(text)
	anyCharge := func(holds func(policy.Charge) bool) bool { return slices.ContainsFunc(charges, holds) }
	countedBy := func(source string) bool {
		return anyCharge(func(c policy.Charge) bool {
			return slices.Contains(c.Rule.Per.Names(), source) && strings.EqualFold(c.Client, text)
		})
	}
	network, isNetwork := networkIn(text)
	_, isKey := table.Customer(identity.KeyIDNamed(text))
	switch {
	case isNetwork && (network.IsSingleIP() || string(table.Addresses().Group(network.Addr())) == network.String()):
		return KindAddress
	case isNetwork:
		return KindNetwork
	case isKey:
		return KindKey
	case text == "global":
		return KindGlobal
	case strings.HasPrefix(text, identity.PassPrefix):
		return KindPass
	case countedBy("asn"):
		return KindASN
	case countedBy("country"):
		return KindCountry
	case addressLike.MatchString(text):
		return KindMistyped
	case strings.Contains(text, ",") && anyCharge(func(c policy.Charge) bool { return strings.Contains(c.Client, ",") }):
		return KindSeveral
	case len(charges) > 0:
		return KindValue
	}
	return KindUnknown
}

// describe says who the text names. Used says that one of its buckets is in use.
func (h bucketHandlers) describe(table *policy.Table, text string, used bool) Subject {
	s := Subject{Kind: kindOf(table, text)}
	if s.Kind == KindMistyped && used { // a value may look like that
		s.Kind = KindValue
	}
	s.Notes = []string{kindNotes[s.Kind]}
	customer, isKey := table.Customer(identity.KeyIDNamed(text))
	takesKeys := slices.ContainsFunc(table.Config().Rules, func(r *policy.Rule) bool { return r.Per.ByKey() })
	switch {
	case isKey && s.Kind != KindKey:
		s.note("It is also a key's id, which has buckets of its own.")
	case s.Kind == KindValue && takesKeys && !used:
		s.note("No limit has counted it lately. No key has this id either: as one, it is mistyped or was revoked.")
		s.unfounded = true
	case s.Kind == KindMistyped:
		s.unfounded = true
	case s.Kind == KindNetwork && !used:
		s.unfounded = !slices.ContainsFunc(table.Buckets(text), func(c policy.Charge) bool { return strings.Contains(c.Client, "/") })
	}
	if customer.Suspended != "" {
		s.note("The customer is suspended, and gets 403.")
	}
	if network, ok := networkIn(text); ok {
		h.describeNetwork(table, network, &s)
	}
	return s
}

func (h bucketHandlers) describeNetwork(table *policy.Table, network netip.Prefix, s *Subject) {
	if covering := h.Blocks.Covering(network); len(covering) > 0 {
		s.Blocked = "command"
		s.note("It is blocked by command, and gets 403. To lift that, run: sluice unblock %s", identity.NetworkName(covering[0].Network))
	}
	if configBlocks(table, network) {
		s.Blocked = "config"
		s.note("It is blocked by clients.block in the config, and gets 403.")
	}
	if s.Exempt = holdsFor(table, table.Config().Clients.Exempt, network); s.Exempt {
		s.note("It is exempt from all limits, by clients.exempt.")
	}
	if s.Kind != KindNetwork {
		return
	}
	const mostNamed = 10
	var banned []string
	for _, ban := range h.Bans.All() {
		inner, ok := networkIn(ban.Client)
		if ok && inner.Bits() > network.Bits() && network.Overlaps(inner) && len(banned) < mostNamed && !slices.Contains(banned, ban.Client) {
			banned = append(banned, ban.Client)
		}
	}
	if len(banned) > 0 {
		s.note("Within it, these have bans of their own: %s.", strings.Join(banned, ", "))
	}
}

func configBlocks(table *policy.Table, network netip.Prefix) bool {
	return holdsFor(table, table.Config().Clients.Block, network)
}

// holdsFor reports whether a list of clients has both ends of a network, whatever their requests.
func holdsFor(table *policy.Table, list condition.Any, network netip.Prefix) bool {
	last := network.Addr().AsSlice()
	for bit := network.Bits(); bit < network.Addr().BitLen(); bit++ {
		last[bit/8] |= 0x80 >> (bit % 8)
	}
	end, _ := netip.AddrFromSlice(last) // it has the length of an address
	for _, addr := range []netip.Addr{network.Addr(), end} {
		var subject condition.Subject
		subject.Reset(&request.Request{Target: "/"}, new(table.Addresses().At(addr)))
		if list.Test(&subject) != condition.Always {
			return false
		}
	}
	return true
}
