package policy

import (
	"fmt"
	"net/netip"
	"testing"

	"sluice/proxy/policy/condition"
	"sluice/proxy/route"
)

// BenchmarkMatch grows the routes, the blocked addresses and the keys together.
func BenchmarkMatch(b *testing.B) {
	for _, n := range []int{1, 1000, 10_000} {
		b.Run(fmt.Sprint(n, "_routes"), func(b *testing.B) {
			c := Config{Plans: []Plan{{Name: "free", Rules: []*Rule{bucket(b, "rate", "api_key")}}}}
			rules := []*Rule{bucket(b, "all")}
			for i := range n {
				c.Routes = append(c.Routes, Route{Route: route.Route{Path: fmt.Sprint("/api/v", i), APIKey: route.KeyRequired}, Rules: rules})
			}
			var blocked []netip.Prefix
			var keys []testKey
			for i := range 10 * n {
				keys = append(keys, keyOf(fmt.Sprint("id", i), "free", fmt.Sprint("secret", i)))
				blocked = append(blocked, netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)}), 32))
			}
			c.Clients.Block = condition.Any{condition.IP(blocked)}
			c.APIKeys.Store = storeOf(b, keys...)
			table, r := tableOf(b, c), requestOf("GET /api/v0/users/7?page=2\nX-Api-Key: secret0")
			var m Match
			b.ReportAllocs()
			for b.Loop() {
				table.Match(r, &m)
			}
			if len(m.Charges) != 2 {
				b.Fatal(summary(&m))
			}
		})
	}
}
