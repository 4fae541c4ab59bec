package cost

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
)

// randomValue favours the path's names, and strings that look like JSON.
func randomValue(r *rand.Rand, depth int) any {
	switch kind := r.IntN(8); {
	case depth > 0 && kind < 4:
		return randomObject(r, depth-1)
	case depth > 0 && kind == 4:
		return []any{randomValue(r, depth-1), randomValue(r, depth-1)}
	case kind == 5:
		parts := []string{`"`, `\`, `\\`, `}`, `]`, `{"u":{"n":1}}`, "\n\ndata: ", "é", ","}
		return parts[r.IntN(len(parts))] + parts[r.IntN(len(parts))] + parts[r.IntN(len(parts))]
	case kind == 6:
		return nil
	}
	return r.IntN(5000)
}

func randomObject(r *rand.Rand, depth int) map[string]any {
	object := map[string]any{}
	for range r.IntN(6) {
		object[[]string{"u", "n", "u", "n", "x", `u"`, `n\`}[r.IntN(7)]] = randomValue(r, depth)
	}
	return object
}

// modelAmount is the plain meaning of the value at a path's end.
func modelAmount(value any) (total amount) {
	switch v := value.(type) {
	case nil:
	case int:
		total = amount{sum: float64(v), found: true}
	case []any:
		for _, element := range v {
			total = total.plus(modelAmount(element))
		}
	default:
		total.unreadable = true
	}
	return total
}

func TestTheLastValueIsFoundWhereverTheBodyIsCut(t *testing.T) {
	r, source, costs := rand.New(rand.NewPCG(1, 2)), parse(t, "json:u.n"), 0
	for range 1000 {
		var documents []string
		var last amount
		for range 1 + r.IntN(4) {
			document := randomObject(r, 3)
			if r.IntN(2) == 0 {
				document["u"] = randomObject(r, r.IntN(3))
			}
			text, _ := json.MarshalIndent(document, "", " ")
			documents = append(documents, string(text))
			if u, _ := document["u"].(map[string]any); modelAmount(u["n"]) != (amount{}) {
				last = modelAmount(u["n"])
			}
		}
		want := int64(none)
		if last.found && !last.unreadable {
			want, costs = int64(last.sum), costs+1
		}
		stream := events(strings.Split(strings.ReplaceAll(strings.Join(documents, "\x00"), "\n", "\r\ndata:"), "\x00")...)
		for body, header := range map[string]http.Header{
			strings.Join(documents, "\n"): asLines, "[" + strings.Join(documents, ",") + "]": asJSON, stream: asEvents,
		} {
			m := source.Meter(header)
			for rest := []byte(body); len(rest) > 0; {
				n := min(r.IntN(20), len(rest))
				_, _ = m.Write(rest[:n])
				rest = rest[n:]
			}
			if got := finish(m, End{}); got != want {
				t.Fatalf("got %d, want %d, from %s", got, want, body)
			}
		}
	}
	if costs < 100 {
		t.Errorf("only %d bodies had a cost", costs)
	}
}

func FuzzCutsChangeNothing(f *testing.F) {
	for _, p := range providers {
		f.Add(p.body, uint8(3))
	}
	source := parse(f, openAI[0], gemini[0], ollama[1], "json:choices.#.index", "json:0.context")
	f.Fuzz(func(t *testing.T, body string, size uint8) {
		for _, header := range []http.Header{asJSON, asEvents} {
			uncut, cut := measure(source, header, body, len(body)+1), measure(source, header, body, int(size)+1)
			if uncut != cut || uncut < none || uncut > Max {
				t.Errorf("%d uncut, but %d in pieces", uncut, cut)
			}
		}
	})
}
