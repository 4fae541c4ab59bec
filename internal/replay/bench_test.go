package replay

import (
	"math/rand/v2"
	"testing"
	"time"
)

// BenchmarkReplay runs the log of a site with 1,000 requests a second, from 20,000 clients.
func BenchmarkReplay(b *testing.B) {
	for _, c := range []struct {
		name string
		tick time.Duration
	}{{"seconds", time.Second}, {"milliseconds", time.Millisecond}} {
		b.Run(c.name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 0))
			hits := make([]hit, 200_000)
			for i := range hits {
				client := random.IntN(1 + random.IntN(1+random.IntN(20_000)))
				hits[i] = hit{(time.Duration(i) * time.Millisecond).Truncate(c.tick), address(client), "/articles/2026/01?page=2", 200}
			}
			table, text := loadTable(b, oneLimit("rate: 10/s, burst: 20")), logText(hits)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := Run(b.Context(), Options{Table: table, Logs: textLogs(text)}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*len(hits))/b.Elapsed().Seconds(), "lines/s")
		})
	}
}
