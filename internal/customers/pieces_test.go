package customers

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sluice/internal/config/yamldoc"
)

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
		var known []*Parsed
		for n := range 30 { // each edit is a reload
			from := plainEntries
			if rapid.IntRange(0, 5).Draw(t, "odd") == 3 {
				from = oddLines
			}
			at := rapid.IntRange(1, len(lines)).Draw(t, "at")
			edited := slices.Insert(slices.Clone(lines), at, strings.ReplaceAll(rapid.SampledFrom(from).Draw(t, "line"), "N", fmt.Sprint(n)))
			text := strings.NewReplacer(">", indent, "\n", newline).Replace(strings.Join(edited, "\n") + rapid.SampledFrom([]string{"\n", ""}).Draw(t, "end"))
			plans := rapid.SampledFrom([][]string{{"free", "pro"}, {"free", "pro"}, {"pro", "gone", "free"}, {"free"}, nil}).Draw(t, "plans")

			file, whole := File{Path: "keys.yaml", Plans: NewPlans(plans, false)}, new(yamldoc.Report)
			want := file.parseWhole(whole, text)
			got, pieces := file.parsePieces(splitList(text, each), known)
			// Without pieces the whole parse is what counts, so its faults are the only ones ever shown.
			if pieces != nil && (whole.Err() != nil || !slices.Equal(got, want)) {
				t.Fatalf("%q:\n got %v\nwant %v, %v", text, got, want, whole.Err())
			}
			if len(pieces) > 0 {
				split, reused, known = split+1, reused+len(known), []*Parsed{{pieces: pieces}}
			}
			if whole.Err() == nil || rapid.IntRange(0, 9).Draw(t, "keep the fault") == 5 {
				lines = edited
			}
		}
	})
	if split == 0 || reused == 0 {
		t.Errorf("%d files were read in pieces, %d of them after another", split, reused)
	}
}
