package replay

import (
	"cmp"
	"fmt"
	"time"

	"sluice/internal/terminal"
)

// loads writes a table of networks or agents. The name comes last, since an agent's can be long.
func (p textWriter) loads(heading string, loads []Load, r *Report) {
	if len(loads) == 0 {
		return
	}
	row := func(requests, backendTime, name string) {
		if r.Heaviest.BackendMS > 0 {
			requests = fmt.Sprintf("%18s  %18s", requests, backendTime)
		}
		p.line("  %18s  %s", requests, name)
	}
	p.line("\n%s", heading)
	row("requests", "backend time", "")
	for _, l := range loads {
		atLeast := ""
		if l.Estimated {
			atLeast = "≥"
		}
		row(fmt.Sprintf("%s%s %6s", atLeast, number(l.Requests), percent(l.Requests, r.Requests)),
			fmt.Sprintf("%s%s %6s", atLeast, duration(l.BackendMS), percent(l.BackendMS, r.Heaviest.BackendMS)),
			cmp.Or(terminal.Escape(l.Name), "(none in the log)"))
	}
}

// duration writes milliseconds, and leaves them out from a minute on.
func duration(ms int64) string {
	d := time.Duration(ms) * time.Millisecond
	if d >= time.Minute {
		d = d.Round(time.Second)
	}
	return d.String()
}
