package config

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/identity"
	"sluice/proxy/policy/condition"
)

const maxIPFileSize = 64 << 20

type conditionSettings struct {
	At        value   `mapstructure:"@"`
	IP        []value `mapstructure:"ip"`
	IPFile    []value `mapstructure:"ip_file"`
	ASN       []value `mapstructure:"asn"`
	Country   []value `mapstructure:"country"`
	Host      []value `mapstructure:"host"`
	Method    []value `mapstructure:"method"`
	Path      []value `mapstructure:"path" commas:"true"`
	UserAgent []value `mapstructure:"user_agent" commas:"true"`
	Header    []value `mapstructure:"header" commas:"true"`
	Query     []value `mapstructure:"query" commas:"true"`
	Cookie    []value `mapstructure:"cookie" commas:"true"`
}

// ipFiles are parsed lists of addresses, by the hash of their text.
type ipFiles map[[sha256.Size]byte]identity.Networks

// A conditionReader reads conditions, and the files that they name.
type conditionReader struct {
	report *yamldoc.Report
	dir    *folder
	geo    identity.Geo
	// geoBroken says that an error in geo_files has been reported.
	geoBroken bool
	// A list of half a million networks takes a while, so a reload parses only those that changed.
	earlier, parsed ipFiles
}

// anyOf reads a list of conditions. Its plain addresses become one set, so that a long list is one look-up.
func (c *conditionReader) anyOf(list []conditionSettings) (conditions condition.Any) {
	var addresses []value
	for _, s := range list {
		fields := c.otherFields(s)
		switch {
		case s.IP != nil && len(fields) == 0:
			addresses = append(addresses, s.IP...)
		case s.IP != nil:
			conditions = append(conditions, append(condition.All{condition.IP(readNetworks(c.report, s.IP))}, fields...))
		case len(fields) > 0:
			conditions = append(conditions, condition.Simplified(fields))
		default:
			c.report.Errorf(s.At, "a condition needs a field, such as {user_agent: GPTBot} or {ip: 192.0.2.0/24}")
		}
	}
	if addresses != nil {
		conditions = append(condition.Any{condition.IP(readNetworks(c.report, addresses))}, conditions...)
	}
	return conditions
}

// favouring is anyOf for conditions that count in a client's favour, whose values may be secrets.
func (c *conditionReader) favouring(list []conditionSettings) condition.Any {
	conditions := c.anyOf(list)
	condition.HideValues(conditions)
	return conditions
}

// otherFields reads all of a condition's fields but ip, the cheapest to test first.
func (c *conditionReader) otherFields(s conditionSettings) (fields condition.All) {
	c.needGeo(first(s.ASN), c.geo.HasASN())
	c.needGeo(first(s.Country), c.geo.HasCountry())
	for _, field := range []struct {
		values []value
		read   func(value) (condition.Condition, error)
	}{
		{s.Method, text(condition.ParseMethod)},
		{s.Host, text(condition.ParseHost)},
		{s.IPFile, c.ipFile},
		{s.Path, text(condition.ParsePath)},
		{s.UserAgent, text(condition.ParseUserAgent)},
		{s.Header, text(condition.ParseHeader)},
		{s.Query, text(condition.ParseQuery)},
		{s.Cookie, text(condition.ParseCookie)},
		{s.ASN, text(condition.ParseASN)},
		{s.Country, text(condition.ParseCountry)},
	} {
		var choices condition.Any
		for _, v := range field.values {
			if choice, err := field.read(v); err != nil {
				c.report.Errorf(v, "%v", err)
			} else if choice != nil {
				choices = append(choices, choice)
			}
		}
		if field.values != nil { // an empty list holds for nothing
			fields = append(fields, condition.Simplified(choices))
		}
	}
	return fields
}

func text(parse func(string) (condition.Condition, error)) func(value) (condition.Condition, error) {
	return func(v value) (condition.Condition, error) { return parse(strings.TrimSpace(v.Text)) }
}

// ipFile returns neither result after an error that has been reported.
func (c *conditionReader) ipFile(v value) (condition.Condition, error) {
	path, file := c.dir.readNamed(c.report, v, maxIPFileSize)
	if path == "" {
		return nil, nil
	}
	c.dir.markAsList(path)
	networks, known := c.parsed[file.Sum]
	if !known {
		networks, known = c.earlier[file.Sum]
	}
	if !known {
		var err error
		if networks, err = identity.ParseIPFile(yamldoc.DecodeText(file.Data)); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	c.parsed[file.Sum] = networks
	return condition.IPFile(v.Text, networks), nil
}
