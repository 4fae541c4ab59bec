package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestMostSpecificRouteWinsInAnyOrder(t *testing.T) {
	routes := []flatRoute{
		{Name: "site"},
		{Name: "api", Path: "/api/"},
		{Name: "api-get", Path: "/api", Methods: []string{"GET"}},
		{Name: "api-post", Path: "/api", Methods: []string{"post", "PUT"}},
		{Name: "export", Path: "/api", Query: "export"},
		{Name: "files-get", Path: "/files", Methods: []string{"GET"}},
		{Name: "files-head", Path: "/files", Methods: []string{"HEAD"}},
		{Name: "any-posts", Path: "/users/*/posts"},
		{Name: "my-posts", Path: "/users/me/posts"},
		{Name: "exact", Host: "Example.com"},
		{Name: "wild", Host: "*.example.com"},
		{Name: "wild-eu", Host: "*.eu.example.com"},
		{Name: "shop-cart", Host: "shop.example.com", Path: "/cart"},
		{Name: "six", Host: "[::1]"},
	}
	cases := map[string]string{
		"GET /":                 "site",
		"GET /apiary":           "site",
		"DELETE /api":           "api",
		"DELETE /api/x?a=/b":    "api",
		"GET /api/x":            "api-get",
		"HEAD /api":             "api-get",
		"HEAD /files":           "files-head",
		"post /api":             "api-post",
		"GET /api?a=1&export":   "export",
		"GET /api?%65xport=":    "export",
		"GET /api?exports=1":    "api-get",
		"GET /api?a=export":     "api-get",
		"GET /users/7/posts/1":  "any-posts",
		"GET /users/me/posts":   "my-posts",
		"GET /users/posts":      "site",
		"GET /users/7/8/posts":  "site",
		"GET http://x.test/api": "api-get",
		"GET HTTPS://x.test?a":  "site",

		"GET /api\nHost: example.com":          "exact",
		"GET /\nHost: EXAMPLE.com.:8080":       "exact",
		"GET /\nHost: notexample.com":          "site",
		"GET /\nHost: a.b.example.com":         "wild",
		"GET /\nHost: a.eu.example.com":        "wild-eu",
		"GET /\nHost: shop.example.com":        "wild",
		"GET /cart\nHost: shop.example.com":    "shop-cart",
		"GET /\nHost: [::1]:80":                "six",
		"GET http://example.com/\nHost: other": "site",

		"OPTIONS /api": "api",
		"OPTIONS /api\nOrigin: https://a\nAccess-Control-Request-Method: PUT": "api-post",
	}
	expectMatches(t, Config{Routes: routesOf(routes)}, cases)
	slices.Reverse(routes)
	expectMatches(t, Config{Routes: routesOf(routes)}, cases)
}

func TestRequestsWithoutAReadablePathAreBad(t *testing.T) {
	cases := map[string]string{"GET /.a/..b/.../a.?x=/../#%": "site", "GET /%252e%252e/": "site", "GET /.": "site", "GET /a/./b": "site"}
	for _, request := range []string{
		"GET /a/../b", "GET /./..", "GET /%2e%2E/", "GET /a/.%2e", `GET /a\..\b`, "GET /a%5c..%2fb", "GET /a/..;x/b",
		"GET /a/..%3Bx/b", "GET /a;%2f../b", "GET /100%", "GET /%4", "GET /%zz", "GET /a#b", "GET /a b", "GET /?a\tb", "GET ",
		"GET a", "OPTIONS *", "CONNECT example.com:443", "CONNECT /", "GET http:/a", "GET ftp://x/a", "GET http://x/../a",
		"GET " + strings.Repeat("/", 8192),
	} {
		cases[request] = "400"
	}
	expectMatches(t, Config{Routes: routesOf([]flatRoute{{Name: "site"}})}, cases)
}

func TestOddSpellingsMeetEveryRouteTheyCouldMean(t *testing.T) {
	all, login, heavy := bucket(t, "all"), bucket(t, "login"), bucket(t, "heavy")
	cases := map[string]string{
		"POST /login":         "login login",
		"POST /login/":        "login login",
		"POST /login//A;b":    "login login",
		"GET /LOGIN":          "site all",
		"GET /caf%C3%A9":      "cafe",
		"GET /café":           "cafe",
		"GET /CAF%C3%89":      "cafe all",
		"GET /r?export":       "export all*10 heavy*10",
		"GET /R?export":       "export all*10 heavy*10",
		"GET /r?EXPORT":       "site all*10 heavy*10",
		"GET /r?a;export":     "site all*10 heavy*10",
		"GET /r?export[]=1":   "site all*10 heavy*10",
		"GET /r?export#":      "site all*10 heavy*10",
		"GET /r?brief":        "brief",
		"GET /r?brief&export": "brief all*10 heavy*10",

		// Neither the loose reading nor the path as sent finds these, but some backends do.
		"GET /U/a%2Fb/edit":     "site heavy all",
		"GET /u;%2Fjunk/7/edit": "site heavy all",
	}
	for _, path := range []string{
		"//login", "/LOGIN", "/login;v=1", "/%6cogin", `/\login`, "/%2Flogin", "/;x/login", "/login%3Bx", `/login\x`, "/log%C4%B1n",
		"/./login", "/%2e/login", "/.;x/login",
	} {
		cases["POST "+path] = "login login all"
	}
	expectMatches(t, Config{Routes: routesOf([]flatRoute{
		{Name: "site", Rules: []*Rule{all}},
		{Name: "login", Path: "/login", Methods: []string{"POST"}, Rules: []*Rule{login}},
		{Name: "cafe", Path: "/café"},
		{Name: "export", Path: "/r", Query: "export", Cost: 10, Rules: []*Rule{all, heavy}},
		{Name: "brief", Path: "/r", Query: "brief"},
		{Name: "edit", Path: "/u/*/edit", Rules: []*Rule{heavy}},
	})}, cases)
}

func TestPathThatMeetsTooManyLimitsIsBad(t *testing.T) {
	var routes []flatRoute
	path := ""
	for i := range 70 {
		path += "/a"
		routes = append(routes, flatRoute{Name: "r", Path: path, Rules: []*Rule{bucket(t, fmt.Sprint("l", i))}})
	}
	expectMatches(t, Config{Routes: routesOf(routes)}, map[string]string{"GET " + path: "r l69", "GET /" + path: "400", "GET /b": "404"})
}

func TestStripPrefixKeepsTheRestAsSent(t *testing.T) {
	table := tableOf(t, Config{Routes: routesOf([]flatRoute{
		{Path: "/", StripPrefix: true}, {Path: "/v1", StripPrefix: true}, {Path: "/t/*", StripPrefix: true}, {Path: "/keep"},
	})})
	for target, want := range map[string]string{
		"/v1": "/", "/v1/": "/", "/v1?a=/b": "/?a=/b", "/v1/?": "/?", "/v1/A%2Fb|c//d;e?f;g": "/A%2Fb|c//d;e?f;g",
		"//V1;x=1/a": "/a", "/%76%31/a": "/a", "/v1%2Fa?b": "/a?b", `/v1\a`: "/a", "/v1%2f": "/", "/v1//a": "//a", "/v1/v1": "/v1",
		"/t/acme/a": "/a", "//other": "//other", "/KEEP//a": "/KEEP//a", "http://user:pw@host/v1/a": "/a", "http://host": "/",
	} {
		if got := matchOf(table, "GET "+target).Routing.BackendTarget(); got != want {
			t.Errorf("%s: got %s, want %s", target, got, want)
		}
	}
}
