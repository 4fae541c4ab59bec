package config

import (
	"net/netip"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/challenge"
	"sluice/proxy/identity"
)

type clientsGroup struct {
	Section clientSettings `mapstructure:"clients"`
	Passes  passSettings   `mapstructure:"passes"`
}

type clientSettings struct {
	At             value               `mapstructure:"@"`
	TrustedProxies []value             `mapstructure:"trusted_proxies"`
	IPHeader       value               `mapstructure:"ip_header" default:"X-Forwarded-For"`
	IPv6Prefix     value               `mapstructure:"ipv6_prefix" default:"64"`
	GeoFiles       []value             `mapstructure:"geo_files"`
	Exempt         []conditionSettings `mapstructure:"exempt" plain:"ip" oneOrList:"true"`
	Block          []conditionSettings `mapstructure:"block" plain:"ip" oneOrList:"true"`
	Priority       []conditionSettings `mapstructure:"priority" plain:"ip" oneOrList:"true"`
}

func (g clientsGroup) read(r *yamldoc.Report, conditions *conditionReader, p *draft) {
	s := g.Section
	conditions.readGeo(s.GeoFiles)
	p.Clients.Exempt, p.Clients.Priority = conditions.favouring(s.Exempt), conditions.favouring(s.Priority)
	p.Clients.Block = conditions.anyOf(s.Block)
	p.Proxy.Passes = g.Passes.read(r)
	c := identity.AddressConfig{
		TrustedProxies: readNetworks(r, s.TrustedProxies),
		IPHeader:       readHeaderName(r, s.IPHeader),
		IPv6Prefix:     int(r.Int(s.IPv6Prefix, 1, 128, 0)),
		Geo:            conditions.geo,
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

type passSettings struct {
	At       value `mapstructure:"@"`
	Bits     value `mapstructure:"bits"`
	Lifetime value `mapstructure:"lifetime"`
}

func (s passSettings) read(r *yamldoc.Report) challenge.Config {
	c := challenge.Config{
		Bits:     int(r.Int(s.Bits, challenge.MinBits, challenge.MaxBits, 0)),
		Lifetime: r.Duration(s.Lifetime, challenge.MinLifetime, 0),
	}
	if c.Lifetime > challenge.MaxLifetime {
		r.Errorf(s.Lifetime, "%q is longer than browsers keep a cookie: use 400d or less", s.Lifetime.Text)
	}
	return c
}

// readNetworks reads addresses and CIDRs.
func readNetworks(r *yamldoc.Report, values []value) []netip.Prefix {
	var networks []netip.Prefix
	for _, v := range values {
		if network, err := identity.ParseNetwork(v.Text); err != nil {
			r.Errorf(v, "%v", err)
		} else {
			networks = append(networks, network)
		}
	}
	return networks
}

func readHeaderName(r *yamldoc.Report, v value) string {
	if v.Usable() && !httpguts.ValidHeaderFieldName(v.Text) {
		r.Errorf(v, "%q is not a header's name: write the name alone, such as X-Real-IP", v.Text)
	}
	return v.Text
}
