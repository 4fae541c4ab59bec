package limit

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestSimulatorDecidesAsTheLimiter(t *testing.T) {
	t.Parallel()
	r, simulator := embeddedRig(t, ""), NewSimulator()
	rapid.Check(t, func(t *rapid.T) {
		r.set(t, epoch)
		s := drawScene(t)
		for range 3 {
			trials := make([]Trial, rapid.IntRange(0, 12).Draw(t, "trials"))
			second, after := r.now().Truncate(time.Second).Add(time.Second), time.Duration(0)
			for i := range trials {
				charges, factor := s.drawRequest(t), rapid.SampledFrom([]int64{1, 1, 0, 3}).Draw(t, "real cost")
				after += rapid.SampledFrom([]time.Duration{0, time.Microsecond, 80 * ms}).Draw(t, "pause")
				trials[i] = Trial{Charges: charges, After: after, Cost: func(i int) int64 { return factor * charges[i].Cost }}
			}
			equal(t, "error", simulator.Decide(second, trials), nil)
			for i := range trials {
				r.set(t, second.Add(trials[i].After))
				want := r.ask(t, trials[i].Charges...)
				want.Settle(trials[i].Cost)
				want.Release()
				equal(t, "decision", outcome(&trials[i].Decision), outcome(want))
			}
			r.advance(t, drawPause(t))
		}
	})
}

// BenchmarkScript times one decision in a full batch, on the embedded store.
func BenchmarkScript(b *testing.B) {
	for algorithm := range Concurrency {
		b.Run(algorithm.String(), func(b *testing.B) {
			l, simulator, now := build(b, "6000/min", Spec{Algorithm: algorithm}), NewSimulator(), epoch
			trials := make([]Trial, 64*100)
			for i := range trials {
				trials[i].Charges = []Charge{one(l, newClient())}
			}
			b.ReportAllocs()
			b.ResetTimer()
			for i := 0; i < b.N; i += 64 {
				now = now.Add(time.Millisecond)
				equal(b, "error", simulator.Decide(now, trials[i%len(trials):][:64]), nil)
			}
		})
	}
}

// BenchmarkFullWindow times a lone decision on a window that is full to its size.
func BenchmarkFullWindow(b *testing.B) {
	for _, size := range []int{100, 10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			l := build(b, fmt.Sprint(size, "/h"), Spec{Algorithm: SlidingWindow})
			simulator, now, trials := NewSimulator(), epoch, []Trial{{Charges: []Charge{one(l, "a")}}}
			next := func() {
				now = now.Add(time.Hour / time.Duration(size))
				equal(b, "error", simulator.Decide(now, trials), nil)
			}
			for range size {
				next()
			}
			b.ReportAllocs()
			for b.Loop() {
				next()
			}
		})
	}
}
