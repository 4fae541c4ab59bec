package condition

import (
	"fmt"
	"net/netip"
	"strings"

	"sluice/proxy/identity"
)

type inNetworks struct {
	networks identity.Networks
	words    string
}

// IP holds for an address in one of the networks.
func IP(networks []netip.Prefix) Condition {
	const mostShown = 4
	var words []string
	for _, network := range networks[:min(len(networks), mostShown)] {
		words = append(words, identity.NetworkName(network))
	}
	if more := len(networks) - mostShown; more > 0 {
		words = append(words, fmt.Sprint(more, " more"))
	}
	return inNetworks{identity.NewNetworks(networks), "ip " + strings.Join(words, ", ")}
}

// IPFile holds for an address in the networks that were read from the named file.
func IPFile(name string, networks identity.Networks) Condition {
	return inNetworks{networks, fmt.Sprintf("ip_file %s (%d listed)", name, networks.Len())}
}

func (c inNetworks) Test(s *Subject) Result { return certainly(c.networks.Contains(s.client.Addr)) }
func (c inNetworks) String() string         { return c.words }

type inASN identity.ASN

// ParseASN reads the field asn.
func ParseASN(text string) (Condition, error) {
	asn, err := identity.ParseASN(text)
	return inASN(asn), err
}

func (c inASN) Test(s *Subject) Result { return certainly(s.client.ASN() == identity.ASN(c)) }
func (c inASN) String() string         { return "asn " + identity.ASN(c).String() }

type inCountry string

// ParseCountry reads the field country.
func ParseCountry(text string) (Condition, error) {
	country, err := identity.ParseCountry(text)
	return inCountry(country), err
}

func (c inCountry) Test(s *Subject) Result { return certainly(s.client.Country() == string(c)) }
func (c inCountry) String() string         { return "country " + string(c) }
