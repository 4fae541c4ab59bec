package answer

import "testing"

func TestPrefersHTML(t *testing.T) {
	for accept, want := range map[string]bool{
		"": false, "*/*": false, "application/json": false, "text/html": true, "Text/HTML, */*": true,
		"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8": true,
		"application/json, text/html":                                     false, "application/json;q=0.5, text/html; q=0.6": true,
		"text/html;q=0": false, "text/html;q=0.1, */*": false,
	} {
		if prefersHTML([]string{accept}) != want {
			t.Errorf("%q: want %t", accept, want)
		}
	}
}
