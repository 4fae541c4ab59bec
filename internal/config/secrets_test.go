package config

import (
	"fmt"
	"strings"
	"testing"

	"sluice/test/testkit"

	"go.yaml.in/yaml/v3"
)

func scalars(n *yaml.Node) (found []*yaml.Node) {
	if n.Kind == yaml.ScalarNode {
		return []*yaml.Node{n}
	}
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			found = append(found, scalars(child)...)
		}
	}
	return found
}

func TestAPasswordUnderAnySettingIsMasked(t *testing.T) {
	var doc yaml.Node
	testkit.Must(t, yaml.Unmarshal([]byte(testkit.Read(t, "testdata/full.yaml")), &doc))
	path := site(t, "")
	for _, password := range []string{`xyzzy"xyzzy`, `xyzzy\"xyzzy"`, `xyzzy": xyzzy`, `xyzzy@"xyzzy`, "xyzzypassword=xyzzy"} {
		for _, form := range []string{"redis://bob:%s@cache", "redis://cache?password=%s"} {
			for _, n := range scalars(&doc) {
				was := *n
				n.SetString(fmt.Sprintf(form, password))
				text, err := yaml.Marshal(&doc)
				testkit.Must(t, err)
				testkit.Write(t, path, string(text))
				_, err = Load(path, Overrides{})
				for line := range strings.Lines(fmt.Sprint(err)) {
					if strings.Contains(strings.ToLower(line), "xyzzy") {
						t.Errorf("in place of %s: %s", was.Value, line)
					}
				}
				*n = was
			}
		}
	}
}

func TestMaskingKeepsTheRestOfAMessage(t *testing.T) {
	for listen, want := range map[string]string{
		`redis://:a"b@cache`:     `"redis://***@cache"`,
		`bob:a"b@cache`:          `"***@cache"`,
		`redis://c?password=a"b`: `"redis://c?password=***"`,
	} {
		testkit.Equal(t, listen, loadErrors(t, site(t, oneRoute+"listen: '"+listen+"'")),
			"config.yaml:2: listen: "+want+` is not an address: write HOST:PORT, such as "127.0.0.1:8080", "[::1]:8080" or ":8080"`)
	}
}

func TestAKeyInTheWrongPlaceIsNotQuoted(t *testing.T) {
	for entry, want := range map[string]string{
		"{id: a, plan: hunter2, key: free}":                        "plan: no plan has this name: use one of free, pro",
		"{id: a, plan: free, key: 2030-01-01, expires: 1234-5678}": "expires: is not a date: write 2027-06-01, or 2027-06-01T12:00:00Z",
		"{opensesame: free}":                                       "unknown setting: remove it, make it a comment with #, or use one of id, plan, sha256, key, expires",
	} {
		config, _ := keyedSite(t, "keys: ["+entry+"]")
		testkit.Equal(t, entry, loadErrors(t, config), "keys.yaml:1: "+want)
	}
}
