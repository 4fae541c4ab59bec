package policy

import (
	"strings"
	"testing"
	"time"

	"sluice/limit"
	"sluice/proxy/identity"
	"sluice/proxy/policy/condition"
	"sluice/proxy/request"
	"sluice/proxy/route"
)

func TestPerNamesWhoPays(t *testing.T) {
	at := func(name string, per ...string) flatRoute {
		return flatRoute{Name: name, Path: "/" + name, Rules: []*Rule{bucket(t, "l", per...)}}
	}
	const ann = "sha256:49915e0d7d4b402e" // of "ann"
	expectMatches(t, Config{Routes: routesOf([]flatRoute{
		at("g", "global"), at("r", "route"), at("h", "header:x-user"), at("q", "query:user"),
		at("c", "cookie:id"), at("m", "ip", "route", "header:X-User"), at("host", "header:host"),
	})}, map[string]string{
		"GET /g":                           "g l=",
		"GET /r":                           "r l@r=",
		"GET /h":                           "h l",
		"GET /h\nX-User: ":                 "h l",
		"GET /h\nX-User: ann":              "h l=" + ann,
		"GET /h\nX-User: ann\nX-User: ann": "h l=" + ann,
		"GET /h\nX-User: bob\nX-User: ann\nX-User: ann": "h l",
		"GET /h\nX-User: 192.0.2.1":                     "h l=" + hashed("192.0.2.1"),
		"GET /q?user=":                                  "q l",
		"GET /q?a=1;%75ser=%61nn":                       "q l=" + ann,
		"GET /q?user=&user=ann":                         "q l=" + ann,
		"GET /q?user=decoy&USER=ann":                    "q l",
		"GET /c\nCookie: a=1\nCookie: b; id=\"%61nn\"":  "c l=" + ann,
		"GET /c\nCookie: id=decoy; id=ann":              "c l",
		"GET /m\nX-User: ann":                           "m l@m=192.0.2.1," + ann,
		"GET /host\nHost: ANN:80":                       "host l=" + ann,
	})
}

func TestCostSkipsLimitsThatIgnoreIt(t *testing.T) {
	flat := NewRule(bucket(t, "flat").Limit, RuleSpec{IgnoreCost: true})
	slots := ruleOf(t, limit.Spec{Name: "slots", Algorithm: limit.Concurrency, Max: 2}, "")
	expectMatches(t, Config{Routes: routesOf([]flatRoute{{Name: "r", Cost: 5, Rules: []*Rule{bucket(t, "all"), flat, slots}}})},
		map[string]string{"GET /": "r all*5 flat slots"})
}

func meteredConfig(t testing.TB) Config {
	all, rate := bucket(t, "all"), bucket(t, "rate", "api_key")
	month := ruleOf(t, limit.Spec{Name: "month", Algorithm: limit.Quota}, "1000/month", "api_key")
	expiring := keyOf("acme", "free", "old")
	expiring.Expires = testTime
	var from identity.KeyPlaces
	for _, text := range []string{"header:x-api-key", "bearer", "query:key"} {
		place, err := identity.ParseKeyPlace(text)
		if err != nil {
			t.Fatal(err)
		}
		from = append(from, place)
	}
	return Config{
		APIKeys: APIKeys{
			Store:         storeOf(t, keyOf("acme", "free", "a1"), keyOf("acme", "free", "a2"), expiring, keyOf("big", "pro", "b")),
			From:          from,
			AnonymousPlan: "visitor",
			UsagePath:     "/usage",
		},
		Plans: []Plan{
			{Name: "visitor", Rules: []*Rule{all, month}},
			{Name: "free", Rules: []*Rule{rate, month}},
			{Name: "pro", Rules: []*Rule{ruleOf(t, limit.Spec{Name: "all"}, "900/s"), ruleOf(t, limit.Spec{Name: "rate"}, "500/s", "api_key")}},
		},
		Routes: routesOf([]flatRoute{
			{Name: "api", Path: "/api", APIKey: route.KeyRequired, Rules: []*Rule{all}},
			{Name: "report", Path: "/api/report", Cost: 3},
			{Name: "docs", Path: "/api/docs", APIKey: route.KeyNone},
			{Name: "dump", Path: "/api/dump", APIKey: route.KeyNone, Cost: 5000},
			{Name: "try", Path: "/try", APIKey: route.KeyOptional},
			{Name: "tenant", Host: "tenant.test"},
		}),
	}
}

func TestKeysAndPlans(t *testing.T) {
	const acme, preflight = "api all rate=acme month=acme", "OPTIONS /api\nOrigin: https://a\nAccess-Control-Request-Method: GET"
	expectMatches(t, meteredConfig(t), map[string]string{
		"GET /api\nX-Api-Key: a1":                          acme,
		"GET /api\nAuthorization: bearer  a2":              acme,
		"GET /api?key=%611":                                acme,
		"GET /api\nX-Api-Key: x\nAuthorization: Bearer a1": acme,
		"GET /api\nX-Api-Key: b":                           "api all rate=big",
		"GET /api":                                         "api 401 all",
		"GET /api\nX-Api-Key: made-up":                     "api 401 all",
		"GET /api\nX-Api-Key: old":                         "api 401 all",
		"GET /api\nAuthorization: Basic a1":                "api 401 all",
		"GET /api\nX-Api-Key: x\nX-Api-Key: a1":            "api 401 all",
		"GET /api?key=x&key=a1":                            "api 401 all",
		"GET /try\nX-Api-Key: made-up":                     "try all month",
		"GET /try\nX-Api-Key: a1":                          "try rate=acme month=acme",

		"GET /api/report":                "report 401 all*3",
		"GET /api/report\nX-Api-Key: a1": "report rate*3=acme month*3=acme",
		"GET /api/docs\nX-Api-Key: a1":   "docs",
		"GET /api/DUMP\nX-Api-Key: a1":   "dump rate*100=acme month*1000=acme all",
		"GET /api/DOCS":                  "docs 401 all",
		"GET /%61pi/DOCS":                "docs 401 all",
		"GET /api\nHost: tenant.test":    "tenant 401 all",
		"GET /\nHost: tenant.test":       "tenant",

		preflight:                                                         "api all@preflights",
		preflight + "\nX-Api-Key: a1":                                     "api all@preflights",
		preflight + "\nContent-Length: 0":                                 "api all@preflights",
		preflight + "\nContent-Length: 1":                                 "api 401 all",
		preflight + "\nUpgrade: websocket":                                "api 401 all",
		preflight + "\nX_HTTP_Method_Override: GET":                       "api 401 all",
		"OPTIONS /api\nAccess-Control-Request-Method: GET":                "api 401 all",
		"GET /api\nOrigin: https://a\nAccess-Control-Request-Method: GET": "api 401 all",

		"GET /usage\nX-Api-Key: a1":   "usage rate=acme",
		"GET /usage/":                 "401 all",
		"GET /usage/x\nX-Api-Key: a1": "404",
		"POST /usage\nX-Api-Key: a1":  "404",
	})
}

func TestKeyDetails(t *testing.T) {
	table := tableOf(t, meteredConfig(t))
	m := matchOf(table, "GET /api\nX-Api-Key: b")
	if c := m.Charges; m.Plan != "pro" || c[0].Limit.Capacity() != 900 || c[0].Metered || c[1].Limit.Capacity() != 500 || !c[1].Metered {
		t.Errorf("a plan's sizes: got %+v", m)
	}
	early := requestOf("GET /api\nX-Api-Key: old")
	early.Time = testTime.Add(-time.Nanosecond)
	if table.Match(early, m); m.Client.KeyID != "acme" {
		t.Errorf("just before its expiry the key is %q", m.Client.KeyID)
	}
	if table.Match(&request.Request{Method: "GET", Target: "/api", Peer: testPeer, KeyID: "big"}, m); summary(m) != "api all rate=big" {
		t.Errorf("by id: got %q", summary(m))
	}
}

func TestOnlyBucketsOfAKeyAloneAreMetered(t *testing.T) {
	c := meteredConfig(t)
	c.Routes = routesOf([]flatRoute{{Name: "all", Path: "/", Backend: "b", APIKey: route.KeyRequired, Rules: []*Rule{
		bucket(t, "by-route", "api_key", "route"), bucket(t, "by-user", "api_key", "header:X-User"), bucket(t, "by-ip", "api_key", "ip"),
	}}})
	got := matchOf(tableOf(t, c), "GET /\nX-Api-Key: b\nX-User: ann").Charges
	if !got[0].Metered || got[1].Metered || got[2].Metered {
		t.Errorf("got %+v", got)
	}
}

func TestLoggedTargetNamesTheBucketThatWasCharged(t *testing.T) {
	c := meteredConfig(t)

	c.Routes = routesOf([]flatRoute{{Path: "/", Backend: "b", Rules: []*Rule{bucket(t, "user", "query:u"), bucket(t, "key", "query:key")}}})
	table := tableOf(t, c)
	for _, target := range []string{"/?u=bob", "/?u=b%6Fb;secret", "/?u=;secret", "/?u=bob#secret&key=secret"} {
		logged := requestOf("GET " + table.Mask(target))
		logged.Masked = true
		var replayed Match
		table.Match(logged, &replayed)
		if served := matchOf(table, "GET "+target); strings.Contains(logged.Target, "secret") ||
			replayed.Charges[0].Client != served.Charges[0].Client || replayed.Charges[1].Client != string(served.Client.Address) {
			t.Errorf("%s is logged as %s, which charges %s", target, logged.Target, chargeList(replayed.Charges))
		}
	}
}

func TestBucketsOfAClient(t *testing.T) {
	c := meteredConfig(t)
	user, pair := bucket(t, "user", "header:X-User", "route"), bucket(t, "pair", "ip", "cookie:id")
	c.Routes = append(c.Routes, routesOf([]flatRoute{{Name: "a", Path: "/a", Rules: []*Rule{user, pair, bucket(t, "sum", "global")}}})...)
	table := tableOf(t, c)
	ann, peer := hashed("ann"), hashed("192.0.2.1")
	for client, want := range map[string]string{
		"acme":             "rate=acme month=acme user@a=" + hashed("acme"),
		"ann":              "user@a=" + ann,
		ann:                "user@a=" + ann,
		"192.0.2.1":        "all month user@a user@a=" + peer + " pair=192.0.2.1,192.0.2.1 pair=192.0.2.1," + peer,
		"192.0.2.1," + ann: "user@a=" + hashed("192.0.2.1,"+ann) + " pair=192.0.2.1," + ann,
		"global":           "user@a=" + hashed("global") + " sum=",
	} {
		if got := chargeList(table.Buckets(client)); got != want {
			t.Errorf("%s: got %q, want %q", client, got, want)
		}
	}
	for _, client := range []string{"2001:db8::7", "[2001:db8::7]:80", "2001:db8::/64"} {
		if got := table.Buckets(client)[0].Client; got != "2001:db8::/64" {
			t.Errorf("%s: got %s", client, got)
		}
	}
	if got := table.Buckets("big")[0].Limit.Capacity(); got != 500 {
		t.Errorf("the pro plan's size: got %d", got)
	}
}

func TestLoggedTargetsHideSecrets(t *testing.T) {
	c := meteredConfig(t)
	c.Rules = []*Rule{bucket(t, "user", "query:user")}
	table := tableOf(t, c)
	for target, want := range map[string]string{
		"/key=a":                  "/key=a",
		"/?key&key=&monkey=a":     "/?key&key=&monkey=a",
		"/?a=1&key=s;t=u#v&b=2":   "/?a=1&key=***&b=2",
		"/?a=1;%4Bey=s&key[]=t":   "/?a=1;%4Bey=***&key[]=***",
		"/?user=%61nn&key=secret": "/?user=" + hashed("ann") + "&key=***",
	} {
		if got := table.Mask(target); got != want {
			t.Errorf("%s: got %s, want %s", target, got, want)
		}
	}
}

func TestBadConfigsAreErrors(t *testing.T) {
	for want, keys := range map[string]APIKeys{
		`unknown plan "gold"`:      {Store: storeOf(t, keyOf("a", "gold", "s"))},
		"is not a plan":            {AnonymousPlan: "gold"},
		"would hide the backend's": {UsagePath: "/"},
	} {
		if _, err := NewTable(Config{APIKeys: keys}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := identity.ParseKeyPlace("cookie:k"); err == nil || !strings.Contains(err.Error(), "is not a place for a key") {
		t.Errorf("a key in a cookie: got %v", err)
	}
	for text, want := range map[string]string{"header": "needs a name", "ip:x": "takes no name", "header:a b": "not a valid header", "user": "unknown source"} {
		if _, err := ParseSource(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestBlockedAndExemptAddresses(t *testing.T) {
	expectMatches(t, Config{
		Clients: Clients{
			AddressConfig: identity.AddressConfig{TrustedProxies: networks("192.0.2.1/32")},
			Exempt:        condition.Any{condition.IP(networks("198.51.100.0/24", "2001:db8::1/128"))},
			Block:         condition.Any{condition.IP(networks("::ffff:198.51.100.9/128"))},
		},
		Routes: routesOf([]flatRoute{{Name: "api", Path: "/api", APIKey: route.KeyRequired, Rules: []*Rule{bucket(t, "all")}}}),
	}, map[string]string{
		"GET /api\nX-Forwarded-For: 198.51.100.7":  "api 401",
		"GET /api\nX-Forwarded-For: 2001:db8::1":   "api 401",
		"GET /api\nX-Forwarded-For: 2001:db8::2":   "api 401 all=2001:db8::/64",
		"GET /api\nX-Forwarded-For: 198.51.100.9":  "403",
		"GET /none\nX-Forwarded-For: 198.51.100.9": "403",
	})
}
