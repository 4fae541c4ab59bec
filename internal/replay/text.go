package replay

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"sluice/internal/terminal"
)

// WriteText writes the report for people to read.
func (r *Report) WriteText(w io.Writer) error {
	p := textWriter{bufio.NewWriter(w)}
	p.summary(r)
	for i := range r.Limits {
		p.limit(&r.Limits[i])
	}
	p.loads("Heaviest networks", r.Heaviest.Networks, r)
	p.loads("Heaviest agents", r.Heaviest.Agents, r)
	p.unreadable(r)
	if len(r.Notes) > 0 {
		p.line("\nNotes")
	}
	for _, note := range r.Notes {
		p.line("  - %s", wrap(note, 76, "    "))
	}
	return p.Flush()
}

// A textWriter writes the text report. It keeps its first error for Flush.
type textWriter struct{ *bufio.Writer }

func (p textWriter) line(format string, args ...any) {
	fmt.Fprintln(p, strings.TrimRight(fmt.Sprintf(format, args...), " "))
}

// field writes one line of a limit's section.
func (p textWriter) field(label, format string, args ...any) {
	p.line("  %-15s %s", label, fmt.Sprintf(format, args...))
}

// parts joins the counts that are not zero, each with its label.
type parts []string

func (s parts) with(n int64, label string) parts {
	if n == 0 {
		return s
	}
	return append(s, number(n)+" "+label)
}

func (p textWriter) summary(r *Report) {
	p.line("Replayed %s from %s%s", plural(r.Requests, "request"), about(r.ClientsEstimated), plural(r.Clients.Clients, "client"))
	p.line("%s to %s UTC\n", stamp(r.From), stamp(r.To))
	row := func(label string, n int64, details parts) {
		p.line("  %-8s %*s  %6s  %s", label, len(number(r.Requests)), number(n), percent(n, r.Requests), strings.Join(details, ", "))
	}
	longest := time.Duration(r.LongestDelayMS) * time.Millisecond
	row("Allowed", r.Allowed, parts{}.with(r.ShadowRefused, "over a shadow limit").with(r.Delayed, "delayed by up to "+longest.String()))
	var refused parts
	if r.Refused > 0 {
		refused = parts{"from " + about(r.RefusedEstimated) + plural(r.ClientsRefused, "client")}
	}
	row("Refused", r.Refused, refused)
	if r.Other > 0 {
		row("Other", r.Other, parts{}.with(r.NoRoute, "with no route").with(r.Blocked, "blocked").
			with(r.BadRequest, "malformed").with(r.Unauthorized, "without an API key").with(r.NoPlan, "with a missing plan"))
	}
}

func (p textWriter) limit(l *LimitReport) {
	heading, verb := title(l.Name, l.Plan), "Refused"
	if l.Shadow {
		heading, verb = heading+" [shadow]", "Would refuse"
	}
	p.line("\n%s, per %s: %s", heading, strings.Join(l.Per, " and "), l.Description)
	if l.Requests == 0 {
		p.line("  No request met this limit.")
		return
	}
	requests, clients := plural(l.Requests, "request"), about(l.ClientsEstimated)+plural(l.Clients.Clients, "client")
	if l.Refused == 0 {
		p.field(verb, "none of %s from %s", requests, clients)
	} else {
		p.field(verb, "%s", strings.Join(parts{
			fmt.Sprintf("%s of %s (%s)", number(l.Refused), requests, percent(l.Refused, l.Requests)),
		}.with(l.Banned, "of them under a ban"), ", "))
		p.field("", "%s%s of %s (%s)", about(l.RefusedEstimated), number(l.ClientsRefused), clients, percent(l.ClientsRefused, l.Clients.Clients))
	}
	if b := l.SmallestBurst; b != nil {
		p.bursts(b, about(l.ClientsEstimated))
	}
	p.timeline(&l.Timeline, l.Refused > 0)
	if len(l.HardestHit) > 0 {
		p.clients(l.HardestHit)
	}
}

func (p textWriter) bursts(b *Bursts, about string) {
	if b.P99 == b.All {
		p.field("Smallest burst", "%d leaves all clients untouched", b.All)
		return
	}
	p.field("Smallest burst", "%s%d leaves 99%% of clients untouched, %s%d leaves 99.9%%, %d all", about, b.P99, about, b.P999, b.All)
}

func (p textWriter) timeline(t *Timeline, refusals bool) {
	p.line("\n  From %s, in steps of %s", stamp(t.Start), span(t.StepSeconds))
	row := func(label string, counts []int64) {
		highest := slices.Max(counts)
		p.line("  %-8s %s  peak %s", label, sparkline(counts, highest), number(highest))
	}
	row("requests", t.Requests)
	if refusals {
		row("refused", t.Refused)
	}
}

func (p textWriter) clients(clients []Client) {
	const heading = "Hit hardest"
	width := len(heading)
	for _, c := range clients {
		width = max(width, len(terminal.Escape(c.Client)))
	}
	row := func(client, refused, requests, burst string) {
		p.line("  %-*s  %10s  %10s  %11s", width, client, refused, requests, burst)
	}
	bursts := clients[0].Burst > 0
	ifBursts := func(text string) string {
		if bursts {
			return text
		}
		return ""
	}
	p.line("")
	row(heading, "refused", "requests", ifBursts("needs burst"))
	for _, c := range clients {
		row(terminal.Escape(c.Client), number(c.Refused), number(c.Requests), ifBursts(fmt.Sprint(c.Burst)))
	}
}

func (p textWriter) unreadable(r *Report) {
	if r.Skipped == 0 {
		return
	}
	p.line("\nSkipped %s", plural(r.Skipped, "unreadable line"))
	for _, u := range r.Unreadable {
		p.line("  %s", u)
	}
	if rest := r.Skipped - int64(len(r.Unreadable)); rest > 0 {
		p.line("  and %s more", number(rest))
	}
}
