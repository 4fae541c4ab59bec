package keysfile

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sluice/internal/config/files"
	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
)

// In the lines below, N is a number and > the list's indentation.
var (
	plainLines = []string{
		">- {id: a, plan: free, key: kN}", ">- {id: bN, plan: pro, key: kN, expires: 2030-01-01} # note",
		">- id: c\n>  plan: free\n>  key: kN", ">-\n>  id: d\n>  plan: free\n>  key: kN", "# - {id: gone}", "",
		">- {id: z, key: kN}", ">- {id: dN, plan: pro}", ">- id: eN\n>  plan: pro\n>  limits:\n>  - {name: x, burst: 5}\n>  - name: y",
	}
	oddLines = []string{
		">- {id: e, key: kN}", ">- {id: f, plan: free, key: same}", ">- {id: g, plan: gone, key: kN}",
		">- &a {id: hN, plan: free, key: kN}", ">- {<<: *a, key: kN}", ">- *a", ">- ", ">- word", ">- " + endMark,
		">- {id: i, plan: free, key: 'kN", ">- kN'}", `>- {id: j, plan: free, key: "kN`, `>- kN"}`, ">- {id: k, plan: free,", ">  key: kN}",
		">- id: l\n>  plan: free\n>  key: |-\n>    kN\n>    - kN", ">- id: m\n>  plan: free\n>  key: |\n>    kN", ">  expires: 2031-01-01", ">  - more",
		"---", "...", "keys:", "customers:", "x-note:", "x-note: |", "x-note: [", "]", "? x-note", "%YAML 1.1", "\t", "\uFEFF", "# \xe9", "<<: {keys: []}",
		"# \u2028...", "# \u0085x-note:", "- {id: n, plan: free, key: kN}", "   - {id: o, plan: free, key: kN}",
	}
	startingFiles = []string{
		"keys:", "# top\n---\nkeys: # note\n", "customers: []\nkeys:", "x-a: &a {id: p, plan: pro}\nkeys:",
		"keys:\ncustomers:\n>- {id: z, plan: pro}", "customers:\n>- {id: z, plan: pro}\n\n# about keys\nkeys:",
	}
)

// forGrowingFile calls check with each version of a file that gets random lines, and keeps those that it returns true for.
func forGrowingFile(t *rapid.T, check func(text string, entriesEach uint64) (keep bool)) {
	indent, newline := rapid.SampledFrom([]string{"", "  "}).Draw(t, "indent"), rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline")
	lines, each := strings.Split(rapid.SampledFrom(startingFiles).Draw(t, "start"), "\n"), rapid.Uint64Range(1, 2).Draw(t, "entries each")
	for n := range 16 {
		from := plainLines
		if rapid.IntRange(0, 5).Draw(t, "odd") == 3 {
			from = oddLines
		}
		line := strings.ReplaceAll(rapid.SampledFrom(from).Draw(t, "line"), "N", fmt.Sprint(n))
		next := slices.Insert(slices.Clone(lines), len(lines)-rapid.IntRange(0, len(lines)-1).Draw(t, "from the end"), line)
		if check(strings.NewReplacer(">", indent, "\n", newline).Replace(strings.Join(next, "\n")+rapid.SampledFrom([]string{"\n", ""}).Draw(t, "end")), each) {
			lines = next
		}
	}
}

func TestPiecesSayWhatTheWholeFileSays(t *testing.T) {
	f, split := File{Path: "keys.yaml", Plans: plans}, 0
	rapid.Check(t, func(t *rapid.T) {
		var known knownPieces
		forGrowingFile(t, func(text string, each uint64) bool {
			r := new(yamldoc.Report)
			want, _ := readEntries(r, yamldoc.Parse(r, f.Path, text), nil)
			if s := f.parsePieces(splitText(text, each), known); s != nil {
				if got := s.entries(); r.Err() != nil || !reflect.DeepEqual(got, want) {
					t.Fatalf("%q:\n got %v\nwant %v, %v", text, got, want, r.Err())
				}
				known, split = s.known, split+len(s.pieces)-1
			}
			return r.Err() == nil
		})
	})
	if split == 0 {
		t.Error("no file was read in pieces")
	}
}

func TestAnEditOfAnExcerptIsThatOfTheWholeFile(t *testing.T) {
	f, omitted := File{Path: "keys.yaml", Plans: plans}, 0
	key := customers.Key{SHA256: hash("new")}
	rapid.Check(t, func(t *rapid.T) {
		id := rapid.SampledFrom([]string{"a", "c", "z", "b3", "new"}).Draw(t, "id")
		change := rapid.SampledFrom([]customers.Change{customers.Delete, customers.AddKeyOnPlan(plans, id, "free", key), customers.AddKey(key),
			func(r *customers.Record) (*customers.Record, error) {
				return customers.Patch{Plan: new("pro"), Suspended: new("unpaid")}.Apply(plans, id, r)
			},
		}).Draw(t, "change")
		decide := func(d *document) (c changes, _ error) {
			err := c.add(d, id, change)
			return c, cmp.Or(err, d.errors())
		}
		forGrowingFile(t, func(text string, each uint64) bool {
			s := f.parsePieces(splitText(text, each), nil)
			if s == nil || !f.isValid(s) {
				return false
			}
			if e := excerptOf(text, s, []string{id}); len(e.omitted) > 0 {
				omitted++
				got, gotErr := f.editExcerpt(e, decide)
				want, wantErr := f.editExcerpt(excerpt{text: text}, decide)
				if got.text != want.text || fmt.Sprint(gotErr, got.errors) != fmt.Sprint(wantErr, want.errors) {
					t.Fatalf("%q:\n got %q, %v\nwant %q, %v", text, got.text, gotErr, want.text, wantErr)
				}
				if gotErr == nil && !got.contents.record(id).Equal(want.contents.record(id)) {
					t.Fatalf("%q:\n got %v\nwant %v", text, got.contents.record(id), want.contents.record(id))
				}
			}
			return true
		})
	})
	if omitted == 0 {
		t.Error("no excerpt omitted anything")
	}
}

func manyKeys(n int) []byte {
	text := []byte("keys:\n")
	for i := range n {
		text = fmt.Appendf(text, "  - {id: customer-%d, plan: free, sha256: %x}\n", i, hash(fmt.Sprint("key-", i)))
	}
	return text
}

func BenchmarkParse100kKeys(b *testing.B) {
	f, text := File{Path: "keys.yaml", Plans: plans}, manyKeys(100_000)
	for name, earlier := range map[string][]*Parsed{"first": nil, "reload": {f.Parse(files.Snapshot{Data: text, Sum: hash("old")}, nil)}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(b, f.Parse(files.Snapshot{Data: append(text, "  - {id: new, plan: free, key: new}\n"...)}, earlier).report.Err())
			}
		})
	}
}

func TestAReloadParsesOnlyThePiecesThatChanged(t *testing.T) {
	text := manyKeys(3000)
	f := keysFile(t, string(text))
	first := f.Parse(files.Read(f.Path, MaxFileSize), nil)
	write(t, f.Path, strings.Replace(string(text), "  - {id: customer-7,", "#", 1)+"  - {id: late, plan: free, key: key-2000}\n")
	second := f.Parse(files.Read(f.Path, MaxFileSize), []*Parsed{first})
	parsed := 0
	for sum, p := range second.pieces {
		if first.pieces[sum] != p {
			parsed++
		}
	}
	if parsed != 2 || len(second.pieces) < 5 {
		t.Errorf("%d of %d pieces were parsed", parsed, len(second.pieces))
	}
	equal(t, "the error", fmt.Sprint(second.report.Err()), f.Path+":3002: keys: this key is also on line 2002: remove one of the two")
}

func TestAnEditDoesNotAddALineEndToTheLastKey(t *testing.T) {
	text := string(manyKeys(3000)) + "  - id: last\n    plan: free\n    key: |\n      secret"
	f := keysFile(t, text)
	equal(t, "refused", errors.Is(f.Update(t.Context(), "customer-7", customers.Delete), customers.ErrConflict), true)
	equal(t, "the file is unchanged", read(t, f.Path) == text, true)
}
