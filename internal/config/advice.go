package config

// The sections here explain keys that people bring from other programs, and for which the
// nearest name or another section's setting would be wrong advice.

const ipv4Advice = "there is no ipv4_prefix: to count IPv4 clients by their /24, give a limit per: network (or network:16 for a /16)"

func (settings) ExplainKey(key string) string       { return explainIPv4(key) }
func (clientSettings) ExplainKey(key string) string { return explainIPv4(key) }
func (limitSettings) ExplainKey(key string) string  { return explainIPv4(key) }

func explainIPv4(key string) string {
	if key == "ipv4_prefix" {
		return ipv4Advice
	}
	return ""
}

func (logSettings) ExplainKey(key string) string {
	switch key {
	case "file", "path", "output":
		return "the log goes to standard error: remove " + key + ", and redirect it, as in sluice 2>>sluice.log"
	}
	return ""
}
