package wire

import (
	"slices"
	"testing"
)

type writes []string

func (w *writes) Write(p []byte) (int, error) {
	*w = append(*w, string(p))
	return len(p), nil
}

func TestJoinerKeepsOrderAndJoinsWhatFits(t *testing.T) {
	var got writes
	j := NewJoiner(&got)
	write := func(texts ...string) {
		for _, text := range texts {
			if n, err := j.Write([]byte(text)); n != len(text) || err != nil {
				t.Fatalf("%q: wrote %d: %v", text, n, err)
			}
		}
	}
	write("alone")
	for _, texts := range [][]string{{"head", "body"}, {"head", "a long body", "end"}, {}} {
		j.hold(make([]byte, 8))
		write(texts...)
		if err := j.release(); err != nil {
			t.Fatal(err)
		}
	}
	write("alone")
	if want := []string{"alone", "headbody", "head", "a long body", "end", "alone"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
