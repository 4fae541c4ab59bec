package identity

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sluice/proxy/request"
)

func identified(c AddressConfig, peer string, lines ...string) Client {
	c.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("fd00::/8")}
	addresses := NewAddresses(c)
	return addresses.Identify(&request.Request{Peer: netip.MustParseAddr(peer), Header: http.Header{addresses.Header(): lines}})
}

func TestClientAddress(t *testing.T) {
	for _, c := range []struct{ header, peer, lines, want string }{
		{"", "192.0.2.1", "198.51.100.7", "192.0.2.1"},
		{"", "::ffff:192.0.2.1", "", "192.0.2.1"},
		{"", "fe80::1%eth0", "", "fe80::/64"},
		{"", "10.0.0.1", "", "10.0.0.1"},
		{"", "::ffff:10.0.0.1", "198.51.100.7:50123", "198.51.100.7"},
		{"", "10.0.0.1", "203.0.113.9, 198.51.100.7,, 10.0.0.2 ,", "198.51.100.7"},
		{"", "10.0.0.1", "203.0.113.9\n198.51.100.7\n10.0.0.2", "198.51.100.7"},
		{"", "10.0.0.1", "10.0.0.3, 10.0.0.2", "10.0.0.3"},
		{"", "10.0.0.1", "203.0.113.9, unknown, 10.0.0.2", "10.0.0.2"},
		{"", "10.0.0.1", `"203.0.113.9, 198.51.100.7`, "198.51.100.7"},
		{"", "fd00::1", "[2001:DB8::1%eth0]:443", "2001:db8::/64"},
		{"", "fd00::1", "2001:db8:0:1:2:3:4:5", "2001:db8:0:1::/64"},
		{"", "10.0.0.1", "::ffff:198.51.100.7", "198.51.100.7"},
		{"cf-connecting-ip", "10.0.0.1", "198.51.100.7", "198.51.100.7"},
		{"Forwarded", "10.0.0.1", `for=203.0.113.9, proto=https;For="198.51.100.7:80", for=10.0.0.2`, "198.51.100.7"},
		{"Forwarded", "10.0.0.1", `for="[2001:db8::1]:4711";by=203.0.113.9`, "2001:db8::/64"},
		{"Forwarded", "10.0.0.1", `for=198.51.100.7;host="a\",for=203.0.113.9;b"`, "198.51.100.7"},
		{"Forwarded", "10.0.0.1", `for=203.0.113.9, for=_hidden`, "10.0.0.1"},
	} {
		if got := identified(AddressConfig{IPHeader: c.header}, c.peer, strings.Split(c.lines, "\n")...).Address; string(got) != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	for bits, want := range map[int]string{48: "2001:db8:1::/48", 128: "2001:db8:1:2::3"} {
		if got := identified(AddressConfig{IPv6Prefix: bits}, "2001:db8:1:2::3").Address; string(got) != want {
			t.Errorf("ipv6_prefix %d: got %s, want %s", bits, got, want)
		}
	}
}

// FuzzForwardingHeader checks that nothing a client writes can change the address that a proxy appends.
func FuzzForwardingHeader(f *testing.F) {
	for _, seed := range []string{"", ",", `"`, `\"`, `for="`, "10.0.0.9", "for=203.0.113.9;", "[", "[::1", "1.2.3.4:", "%", `a="\`, "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sent string) {
		for header, appended := range map[string]string{"X-Forwarded-For": "198.51.100.7, 10.0.0.2", "Forwarded": `for="198.51.100.7", for=10.0.0.2`} {
			c := AddressConfig{IPHeader: header}
			for _, lines := range [][]string{{sent + ", " + appended}, {sent, appended}} {
				if got := identified(c, "10.0.0.1", lines...).Address; string(got) != "198.51.100.7" {
					t.Fatalf("%s %q: got %s", header, lines, got)
				}
			}
			if addr := identified(c, "10.0.0.1", sent).Addr; !addr.IsValid() || addr != PlainAddr(addr) {
				t.Fatalf("%s: got %s", header, addr)
			}
		}
	})
}

func TestNetworksAgreeWithAScan(t *testing.T) {
	addr := rapid.Custom(func(t *rapid.T) netip.Addr {
		b := rapid.Byte().Draw(t, "first")
		return rapid.SampledFrom([]netip.Addr{netip.AddrFrom4([4]byte{b}), netip.AddrFrom16([16]byte{b})}).Draw(t, "family")
	})
	network := rapid.Custom(func(t *rapid.T) netip.Prefix {
		return netip.PrefixFrom(addr.Draw(t, "addr"), rapid.IntRange(0, 9).Draw(t, "bits"))
	})
	rapid.Check(t, func(t *rapid.T) {
		list := rapid.SliceOf(network).Draw(t, "list")
		set := NewNetworks(list)
		for _, a := range rapid.SliceOfN(addr, 20, 20).Draw(t, "addrs") {
			if want := slices.ContainsFunc(list, func(p netip.Prefix) bool { return p.Contains(a) }); set.Contains(a) != want {
				t.Fatalf("%s: want %t", a, want)
			}
		}
	})
}
