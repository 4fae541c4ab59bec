package route

import (
	"fmt"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	get, both := []string{"GET"}, []string{"POST", "get"}
	for _, c := range []struct {
		routes []Route
		want   string
	}{
		{[]Route{{Path: "api"}}, "0 path: write /api"},
		{[]Route{{Path: "/a?b"}}, "0 path: name it in query"},
		{[]Route{{Path: "/a/../b"}}, "0 path: can never match"},
		{[]Route{{Path: "/a%2Fb"}}, "0 path: can never match"},
		{[]Route{{Path: "/*.php"}}, "0 path: one whole segment"},
		{[]Route{{Host: "a.com:80"}}, "0 host: leave out the scheme, port"},
		{[]Route{{Host: "a.*.com"}}, "0 host: misplaced *"},
		{[]Route{{Host: ".a.com"}}, "0 host: not a host name"},
		{[]Route{{Host: "a.com, b.com"}}, "0 host: not a host name"},
		{[]Route{{Query: "a=b"}}, "0 query: the name alone"},
		{[]Route{{Methods: []string{"GET, POST"}}}, "0 methods: not a method"},
		{[]Route{{Path: "/a"}, {Path: "/A/"}}, "1 path: matches the same"},
		{[]Route{{Host: "a.com", Methods: get}, {Host: "A.com.", Methods: both}}, "1 path: matches the same"},
		{[]Route{{Path: "/login"}, {Host: "a.com"}}, `1 host warning: hides route "/login"`},
		{[]Route{{Path: "/login"}, {Host: "a.com"}, {Host: "a.com", Path: "/login"}}, ""},
		{[]Route{{Path: "/login"}, {Host: "a.com", Path: "/api"}}, ""},
		{[]Route{{}, {Host: "a.com"}, {Methods: get, Host: "b.com"}, {Host: "b.com"}}, ""},
	} {
		problems := Check(c.routes)
		if c.want == "" && len(problems) == 0 {
			continue
		}
		if len(problems) != 1 {
			t.Errorf("%+v: got %+v, want %q", c.routes, problems, c.want)
			continue
		}
		p := problems[0]
		place := fmt.Sprint(p.Route, " ", p.Setting, map[bool]string{true: " warning"}[p.Warning])
		if wantPlace, wantText, _ := strings.Cut(c.want, ": "); place != wantPlace || !strings.Contains(p.Text, wantText) {
			t.Errorf("%+v: got %s: %s, want %q", c.routes, place, p.Text, c.want)
		}
	}
}
