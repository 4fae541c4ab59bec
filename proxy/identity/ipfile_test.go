package identity

import (
	"net/netip"
	"strings"
	"testing"
)

func TestIPFilesOfEveryPublisher(t *testing.T) {
	for name, text := range map[string]string{
		"lines":                   "# abusers\r\n\r\n 192.0.2.9/24 # a note\r\n\"2001:db8::1\",\n198.51.100.0/24 ; SBL1",
		"Google, Bing and OpenAI": `{"creationTime": "x", "prefixes": [{"ipv4Prefix": "192.0.2.0/24"}, {"ipv6Prefix": "2001:db8::/64"}]}`,
		"AWS":                     `{"prefixes": [{"ip_prefix": "192.0.2.0/24", "region": "r"}], "ipv6_prefixes": [{"ipv6_prefix": "2001:db8::/64"}]}`,
	} {
		set, err := ParseIPFile(text)
		has := func(addr string) bool { return set.Contains(netip.MustParseAddr(addr)) }
		if err != nil || !has("192.0.2.200") || !has("2001:db8::1") || has("192.0.3.1") {
			t.Errorf("%s: got %d networks, %v", name, set.Len(), err)
		}
	}
	for text, want := range map[string]string{
		"192.0.2.1\n192.0.2.999": `line 2: "192.0.2.999"`, `{"prefixes": [`: "cut off", `{"error": "x"}`: "no list", `{"prefixes": [{}]}`: "entry 1",
	} {
		if _, err := ParseIPFile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestKeyIDsAndAddressesNeverMeet(t *testing.T) {
	for id, keeps := range map[KeyID]bool{"acme": true, "a.b:c": true, "key 127.0.0.1": true, "127.0.0.1": false, "2001:db8::/64": false} {
		if (id.Name() == string(id)) != keeps || KeyIDNamed(id.Name()) != id {
			t.Errorf("%q is named %q", id, id.Name())
		}
	}
}
