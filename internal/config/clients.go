package config

import (
	"net/netip"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/identity"
)

type clientsGroup struct {
	Section clientSettings `mapstructure:"clients"`
}

type clientSettings struct {
	At             value   `mapstructure:"@"`
	TrustedProxies []value `mapstructure:"trusted_proxies"`
	IPHeader       value   `mapstructure:"ip_header" default:"X-Forwarded-For"`
	IPv6Prefix     value   `mapstructure:"ipv6_prefix" default:"64"`
	Exempt         []value `mapstructure:"exempt"`
	Block          []value `mapstructure:"block"`
}

func (g clientsGroup) read(r *yamldoc.Report, p *draft) {
	s := g.Section
	p.Clients.Exempt, p.Clients.Block = readNetworks(r, s.Exempt), readNetworks(r, s.Block)
	c := identity.AddressConfig{
		TrustedProxies: readNetworks(r, s.TrustedProxies),
		IPHeader:       readHeaderName(r, s.IPHeader),
		IPv6Prefix:     int(r.Int(s.IPv6Prefix, 1, 128, 0)),
	}
	if len(s.TrustedProxies) == 0 && s.IPHeader.Given() && !strings.EqualFold(c.IPHeader, "X-Forwarded-For") {
		r.Warnf(s.IPHeader, "%s is read only from trusted peers: list your proxies in trusted_proxies", c.IPHeader)
	}
	for i, network := range c.TrustedProxies {
		if network.Bits() == 0 {
			r.Warnf(s.TrustedProxies[i], "%s lets any client choose its own address: list only your proxies", network)
		}
	}
	p.Clients.AddressConfig = c
}

// readNetworks reads addresses and CIDRs.
func readNetworks(r *yamldoc.Report, values []value) []netip.Prefix {
	var networks []netip.Prefix
	for _, v := range values {
		network, err := netip.ParsePrefix(v.Text)
		if addr, addrErr := netip.ParseAddr(v.Text); addrErr == nil {
			network, err = addr.Prefix(addr.BitLen())
		}
		if err != nil {
			r.Errorf(v, "%q is not an address or a network: write one such as 192.0.2.7, 10.0.0.0/8 or 2001:db8::/32", v.Text)
			continue
		}
		networks = append(networks, identity.PlainNetwork(network))
	}
	return networks
}

func readHeaderName(r *yamldoc.Report, v value) string {
	if v.Usable() && !httpguts.ValidHeaderFieldName(v.Text) {
		r.Errorf(v, "%q is not a header's name: write the name alone, such as X-Real-IP", v.Text)
	}
	return v.Text
}
