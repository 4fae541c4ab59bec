package challenge

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	secret      = []byte("the first secret of the tests")
	otherSecret = []byte("the second secret of the tests")
	home        = netip.MustParsePrefix("203.0.0.0/16")
	noon        = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
)

func newIssuer(t testing.TB, config Config, secrets ...[]byte) *Issuer {
	t.Helper()
	issuer, err := New(config, secrets...)
	if err != nil {
		t.Fatal(err)
	}
	return issuer
}

func earn(t testing.TB, issuer *Issuer, network netip.Prefix) string {
	t.Helper()
	value, ok := Solve(issuer.AppendPage(nil, Page{Network: network}, noon))
	if !ok {
		t.Fatal("the page has no puzzle")
	}
	return value
}

func cookie(value string) []string { return []string{CookieName + "=" + value} }

func TestPassNamesTheNetworkWhereItWasEarned(t *testing.T) {
	issuer := newIssuer(t, Config{Bits: 8}, NewSecret())
	ids := map[string]bool{}
	for _, network := range []netip.Prefix{home, home, netip.MustParsePrefix("2001:db8::/32"), {}} {
		pass, ok := issuer.Verify(cookie(earn(t, issuer, network)), noon)
		if !ok || pass.Network != network || ids[pass.ID] {
			t.Errorf("earned in %v: got %+v, %v, after the ids %v", network, pass, ok, ids)
		}
		ids[pass.ID] = true
	}
}

func TestWhichIssuersHonourAPass(t *testing.T) {
	value := earn(t, newIssuer(t, Config{Bits: 8}, secret, otherSecret), home)
	for name, c := range map[string]struct {
		config  Config
		secrets [][]byte
		age     time.Duration
		want    bool
	}{
		"a second instance":    {Config{Bits: 8}, [][]byte{secret}, 0, true},
		"a new first secret":   {Config{Bits: 8}, [][]byte{otherSecret, secret}, 0, true},
		"another secret":       {Config{Bits: 8}, [][]byte{otherSecret}, 0, false},
		"fewer bits":           {Config{Bits: 7}, [][]byte{secret}, 0, true},
		"more bits":            {Config{Bits: 9}, [][]byte{secret}, 0, false},
		"the last second":      {Config{Bits: 8}, [][]byte{secret}, DefaultLifetime - time.Second, true},
		"expired":              {Config{Bits: 8}, [][]byte{secret}, DefaultLifetime, false},
		"a shortened lifetime": {Config{Bits: 8, Lifetime: time.Hour}, [][]byte{secret}, time.Hour, false},
		"a clock behind":       {Config{Bits: 8}, [][]byte{secret}, -time.Hour, true},
		"a clock far behind":   {Config{Bits: 8}, [][]byte{secret}, -DefaultLifetime, false},
	} {
		if _, ok := newIssuer(t, c.config, c.secrets...).Verify(cookie(value), noon.Add(c.age)); ok != c.want {
			t.Errorf("%s: valid is %v", name, ok)
		}
	}
}

func TestAChangedPuzzleCountsForNothingEvenIfSolved(t *testing.T) {
	issuer := newIssuer(t, Config{Bits: 6}, secret)
	for at := range puzzleSize {
		p := issuer.newPuzzle(home, noon)
		p[at] ^= 1
		value, ok := Solve([]byte(`data-puzzle="` + hex.EncodeToString(p[:]) + `"`))
		if _, valid := issuer.Verify(cookie(value), noon); !ok || valid {
			t.Errorf("byte %d changed: solved %v, valid %v", at, ok, valid)
		}
	}
}

func TestEveryPartNeedsItsWorkAndNoAnswerMakesANewClient(t *testing.T) {
	issuer := newIssuer(t, Config{Bits: 10}, secret)
	value := earn(t, issuer, home)
	want, _ := issuer.Verify(cookie(value), noon)
	for part := range parts {
		raw, _ := hex.DecodeString(value)
		p, answer := puzzle(raw), raw[puzzleSize+part*answerSize:]

		binary.BigEndian.PutUint32(answer, p.firstAnswer(part, 1<<30))
		if got, ok := issuer.Verify(cookie(strings.ToUpper(hex.EncodeToString(raw))), noon); !ok || got != want {
			t.Errorf("another answer to part %d gives %+v, %v, want %+v", part, got, ok, want)
		}

		easier := p
		easier[bitsAt]--
		weak := easier.firstAnswer(part, 0)
		for p.accepts(part, weak) {
			weak = easier.firstAnswer(part, weak+1)
		}
		binary.BigEndian.PutUint32(answer, weak)
		if _, ok := issuer.Verify(cookie(hex.EncodeToString(raw)), noon); ok {
			t.Errorf("part %d passed with a bit too few", part)
		}
	}
}

func TestAPassAmongOtherCookies(t *testing.T) {
	issuer := newIssuer(t, Config{Bits: 8}, secret)
	good := cookie(earn(t, issuer, home))[0]
	bad := cookie(earn(t, newIssuer(t, Config{Bits: 8}, otherSecret), home))[0] + "; "
	for lines, want := range map[string]bool{
		"":                                      false,
		"a=1; " + good + " ;b=2":                true,
		"a=1\nsluice_pass=x; " + bad + good:     true,
		strings.Repeat(bad, maxPasses-1) + good: true,
		strings.Repeat(bad, maxPasses) + good:   false,
		"x" + good:                              false,
		"a=" + good:                             false,
		good + "00":                             false,
		good[:len(good)-1] + "g":                false,
	} {
		if _, ok := issuer.Verify(strings.Split(lines, "\n"), noon); ok != want {
			t.Errorf("%q: valid is %v", lines, ok)
		}
	}
}

func TestWithoutPassLeavesEveryOtherByte(t *testing.T) {
	for sent, want := range map[string][]string{
		"sluice_pass=x":                          nil,
		"sluice_pass=x; sluice_pass=":            nil,
		"sluice_pass=x; a=1":                     {"a=1"},
		"a=1; sluice_pass=x":                     {"a=1"},
		`a="1 2";;b ;  sluice_pass = x;c=é;`:     {`a="1 2";;b ;c=é;`},
		"a=1\nsluice_pass=x\n\nb=2":              {"a=1", "", "b=2"},
		"my_sluice_pass=1;a=sluice_pass=2":       {"my_sluice_pass=1;a=sluice_pass=2"},
		"Sluice_Pass=1; sluice_pass; sluice_p=2": {"Sluice_Pass=1; sluice_pass; sluice_p=2"},
	} {
		lines := strings.Split(sent, "\n")
		if got := WithoutPass(lines); !slices.Equal(got, want) || strings.Join(lines, "\n") != sent {
			t.Errorf("%q gives %q and becomes %q, want %q", sent, got, lines, want)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, c := range map[string]struct {
		config  Config
		secrets [][]byte
	}{
		"bits is 29":     {Config{Bits: 29}, [][]byte{secret}},
		"bits is -1":     {Config{Bits: -1}, [][]byte{secret}},
		"lifetime is 1s": {Config{Lifetime: time.Second}, [][]byte{secret}},
		"need a secret":  {},
		"has 5 bytes":    {Config{}, [][]byte{secret, []byte("short")}},
	} {
		if _, err := New(c.config, c.secrets...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPageIsSmallUncachedAndKeepsAMessageText(t *testing.T) {
	page := newIssuer(t, Config{}, secret).AppendPage(nil, Page{Network: home, Message: "<b>{{}}", RetrySeconds: 1}, noon)
	for _, want := range []string{">&lt;b&gt;{{}}</p>", `content="10"`, `data-retry="10"`, `data-lifetime="604800"`} {
		if !bytes.Contains(page, []byte(want)) {
			t.Errorf("the page lacks %s", want)
		}
	}
	if len(page) > 7<<10 {
		t.Errorf("the page has %d bytes", len(page))
	}
	h := http.Header{}
	SetHeaders(h)
	if h.Get("Cache-Control") != "no-store" || h.Get("X-Robots-Tag") != "noindex" {
		t.Errorf("the headers are %v", h)
	}
}

func TestTheRefreshStaysOnTheSite(t *testing.T) {
	for target, want := range map[string]string{
		"/":                             ";url=./",
		"/a/b:c?d=/e":                   ";url=./b:c?d=/e",
		"//example.com":                 ";url=./example.com",
		`/"><b>`:                        ";url=./&#34;&gt;&lt;b&gt;",
		"":                              "",
		"/" + strings.Repeat("a", 3000): "",
	} {
		if got := string(appendRefreshURL(nil, target)); got != want {
			t.Errorf("%.40q gives %q, want %q", target, got, want)
		}
	}
}

func BenchmarkVerify(b *testing.B) {
	issuer := newIssuer(b, Config{Bits: 8}, secret)
	lines := []string{"session=0123456789abcdef; theme=dark; " + cookie(earn(b, issuer, home))[0]}
	b.ReportAllocs()
	for b.Loop() {
		if _, ok := issuer.Verify(lines, noon); !ok {
			b.Fatal("the pass is not valid")
		}
	}
}

func BenchmarkAppendPage(b *testing.B) {
	issuer := newIssuer(b, Config{}, secret)
	var page []byte
	b.ReportAllocs()
	for b.Loop() {
		page = issuer.AppendPage(page[:0], Page{Network: home, Target: "/wiki/Main_Page?action=history", RetrySeconds: 30}, noon)
	}
	b.ReportMetric(float64(len(page)), "bytes/page")
}
