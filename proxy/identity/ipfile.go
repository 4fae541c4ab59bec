package identity

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// ParseIPFile reads a list of addresses and CIDRs: one a line with # comments, or
// the JSON in which Google, Bing, OpenAI and AWS publish theirs.
func ParseIPFile(text string) (Networks, error) {
	parse := parseIPLines
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		parse = parseIPJSON
	}
	networks, err := parse(text)
	return NewNetworks(networks), err
}

func parseIPLines(text string) (networks []netip.Prefix, _ error) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if comment := strings.IndexAny(line, "#;"); comment >= 0 { // Spamhaus's lists use ;
			line = line[:comment]
		}
		// A spreadsheet adds quotes and empty cells.
		if line = strings.Trim(line, " \t\r\n\u00a0\",\x1a"); line == "" {
			continue
		}
		network, err := ParseNetwork(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		networks = append(networks, network)
	}
	return networks, nil
}

func parseIPJSON(text string) (networks []netip.Prefix, _ error) {
	type entry struct {
		IPv4    string `json:"ipv4Prefix"`
		IPv6    string `json:"ipv6Prefix"`
		AWSIPv4 string `json:"ip_prefix"`
		AWSIPv6 string `json:"ipv6_prefix"`
	}
	var file struct {
		Prefixes []entry `json:"prefixes"`
		AWSIPv6  []entry `json:"ipv6_prefixes"`
	}
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		return nil, fmt.Errorf("the JSON is broken or cut off (%w): download it again", err)
	}
	if file.Prefixes == nil && file.AWSIPv6 == nil {
		return nil, errors.New(`the JSON has no list "prefixes": write one address or CIDR a line instead`)
	}
	for i, e := range append(file.Prefixes, file.AWSIPv6...) {
		network, err := ParseNetwork(strings.TrimSpace(e.IPv4 + e.IPv6 + e.AWSIPv4 + e.AWSIPv6))
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		networks = append(networks, network)
	}
	return networks, nil
}
