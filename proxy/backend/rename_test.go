package backend

import (
	"net/url"
	"strings"
	"testing"

	"go.uber.org/zap"
)

func TestPoolFollowsItsURLsAndThenItsName(t *testing.T) {
	apply := func(s *Set, backends string) map[string]*Pool {
		var configs []Config
		for b := range strings.FieldsSeq(backends) {
			name, hosts, _ := strings.Cut(b, "=")
			c := Defaults(name)
			for host := range strings.SplitSeq(hosts, ",") {
				c.URLs = append(c.URLs, &url.URL{Scheme: "http", Host: host + ".invalid"})
			}
			configs = append(configs, c)
		}
		pools, err := s.Apply(configs)
		if err != nil {
			t.Fatal(err)
		}
		return pools
	}
	for _, c := range []struct{ before, after, heirOfA string }{
		{"a=x", "b=x", "b"},
		{"a=x", "a=y", "a"},
		{"a=x,y", "b=y,z", "b"},
		{"a=x b=y", "a=y b=x", "b"},
		{"a=x", "b=x a=x", "a"},
		{"a=x,y", "c=y b=x,y", "b"},
		{"a=x", "b=y", ""},
	} {
		s := NewSet(zap.NewNop())
		a := apply(s, c.before)["a"]
		for name, pool := range apply(s, c.after) {
			if (pool == a) != (name == c.heirOfA) {
				t.Errorf("%+v: wrong for %s", c, name)
			}
		}
		s.Close()
	}
}
