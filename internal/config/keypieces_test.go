package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func keysBuilder(plans ...string) *builder {
	b := newBuilder("", Overrides{})
	b.config.KeysFile = "keys.yaml"
	for _, plan := range plans {
		b.definePlans([]planSettings{{Name: flag("name", plan)}})
	}
	return b
}

// In the lines below, N is a number and > the list's indentation.
var (
	plainEntries = []string{
		">- {id: a, plan: free, key: kN}", ">- {id: bN, plan: pro, key: kN, expires: 2030-01-01} # note",
		">- id: c\n>  plan: free\n>  key: kN", ">-\n>  id: d\n>  plan: free\n>  key: kN", "# - {id: gone}", "",
	}
	oddLines = []string{
		">- {id: e, key: kN}", ">- {id: f, plan: free, key: same}", ">- {id: g, plan: gone, key: kN}",
		">- &a {id: hN, plan: free, key: kN}", ">- {<<: *a, key: kN}", ">- *a", ">- ", ">- word",
		">- {id: i, plan: free, key: 'kN", ">- kN'}", `>- {id: j, plan: free, key: "kN`, `>- kN"}`, ">- {id: k, plan: free,", ">  key: kN}",
		">- id: l\n>  plan: free\n>  key: |-\n>    kN\n>    - kN", ">- id: m\n>  plan: free\n>  key: |\n>    kN", ">  expires: 2031-01-01", ">  - more",
		"---", "...", "keys:", "x-note:", "x-end:", "x-note: |", "x-note: [", "]", "? x-note", "%YAML 1.1", "\t", "\uFEFF", "# \xe9",
		"# \u2028...", "# \u0085x-note:", "- {id: n, plan: free, key: kN}", "   - {id: o, plan: free, key: kN}",
	}
	heads = []string{"keys:", "keys:", "keys:", "# top\n---\nkeys: # note\n", "---", "keys:\nkeys:", "keys:\n---", "x-a: &a {id: p, plan: pro}\nkeys:"}
)

func TestPiecesGiveWhatAWholeParseGives(t *testing.T) {
	var split, reused int
	rapid.Check(t, func(t *rapid.T) {
		indent, newline := rapid.SampledFrom([]string{"", "  "}).Draw(t, "indent"), rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline")
		lines, each := []string{rapid.SampledFrom(heads).Draw(t, "head")}, rapid.Uint64Range(1, 3).Draw(t, "entries each")
		var known []keySet
		for n := range 30 { // each edit is a reload
			from := plainEntries
			if rapid.IntRange(0, 5).Draw(t, "odd") == 3 {
				from = oddLines
			}
			at := rapid.IntRange(1, len(lines)).Draw(t, "at")
			edited := slices.Insert(slices.Clone(lines), at, strings.ReplaceAll(rapid.SampledFrom(from).Draw(t, "line"), "N", fmt.Sprint(n)))
			text := strings.NewReplacer(">", indent, "\n", newline).Replace(strings.Join(edited, "\n") + rapid.SampledFrom([]string{"\n", ""}).Draw(t, "end"))
			plans := rapid.SampledFrom([][]string{{"free", "pro"}, {"free", "pro"}, {"pro", "gone", "free"}, {"free"}, nil}).Draw(t, "plans")

			whole := keysBuilder(plans...)
			want := whole.parseKeys(text)
			got, pieces := keysBuilder(plans...).parsePieces(splitList(text, each), known)
			// Without pieces the whole parse is what counts, so its faults are the only ones ever shown.
			if pieces != nil && (whole.err() != nil || !slices.Equal(got, want)) {
				t.Fatalf("%q:\n got %v\nwant %v, %v", text, got, want, whole.err())
			}
			if len(pieces) > 0 {
				split, reused, known = split+1, reused+len(known), []keySet{{pieces: pieces}}
			}
			if whole.err() == nil || rapid.IntRange(0, 9).Draw(t, "keep the fault") == 5 {
				lines = edited
			}
		}
	})
	if split == 0 || reused == 0 {
		t.Errorf("%d files were read in pieces, %d of them after another", split, reused)
	}
}

func TestAReloadParsesOnlyWhatChanged(t *testing.T) {
	keys := manyKeys(10_000)
	config, file := keyedSite(t, keys)
	running := load(t, config)
	first := testing.AllocsPerRun(1, func() { load(t, config) })
	for name, c := range map[string]struct {
		config, keys, fault string
		want                int
		parses              float64
	}{
		"a key removed":     {keyedConfig, strings.Replace(keys, "  - {id: customer-7,", "#", 1), "", 9_999, 0},
		"a plan added":      {strings.Replace(keyedConfig, "[", "[{name: new}, ", 1), keys, "", 10_000, 0},
		"both files broken": {keyedConfig + "x: 1", keys + "  - {id: z, plan: fre, key: z}\n", "keys.yaml:10002: plan: no plan is named", 10_000, 1},
		"a key repeated":    {keyedConfig, keys + strings.Split(keys, "\n")[1], "keys.yaml:10002: keys: this key is also on line 2", 10_000, 1},
	} {
		write(t, config, c.config)
		write(t, file, c.keys)
		var w watcher
		var last reload
		cost := testing.AllocsPerRun(1, func() {
			w = watcher{current: running, to: recorder(func(r reload) { last = r })}
			w.reload(running.sources.look())
		})
		equal(t, name, len(w.current.Table.Config().APIKeys.Keys), c.want)
		if (last.err == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(last.err), c.fault) || cost > (c.parses+0.5)*first {
			t.Errorf("%s: %v, at the cost of %.2f parses", name, last.err, cost/first)
		}
	}
}

func manyKeys(n int) string {
	text := []byte("keys:\n")
	for i := range n {
		text = fmt.Appendf(text, "  - {id: customer-%d, plan: free, sha256: %x}\n", i, hash(fmt.Sprint(i)))
	}
	return string(text)
}

func BenchmarkReload100kKeys(b *testing.B) {
	keys := manyKeys(100_000)
	config, file := keyedSite(b, keys)
	running := load(b, config)
	write(b, file, keys+"  - {id: new, plan: free, key: new}\n")
	for b.Loop() {
		w := watcher{current: running, to: recorder(func(r reload) { must(b, r.err) })}
		w.reload(running.sources.look())
	}
}
