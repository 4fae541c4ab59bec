package answer

import (
	"net/http"
	"strconv"

	"sluice/proxy/policy"
)

const (
	pageStart = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">` +
		`<meta name="color-scheme" content="light dark"><title>`
	pageBody = `</title><body style="font:1.1rem/1.5 system-ui,sans-serif;max-width:34rem;margin:20vh auto;padding:0 1rem"><h1>`
	pageEnd  = "</p></body></html>\n"

	refusalType = "https://iana.org/assignments/http-problem-types#quota-exceeded"
)

func (a *Answer) appendPage(b []byte) []byte {
	title := http.StatusText(a.Status)
	b = appendAll(b, pageStart, title, pageBody, title, "</h1><p>", a.detail.html)
	if a.refusal {
		b = appendAdvice(b, wholeSeconds(a.RetryAfter))
	}
	return append(b, pageEnd...)
}

func (a *Answer) appendProblem(b []byte, charges policy.Charges) []byte {
	kind := "about:blank"
	if a.refusal {
		kind = refusalType
	}
	b = appendAll(b, `{"type":"`, kind, `","title":"`, http.StatusText(a.Status), `","status":`)
	b = appendAll(strconv.AppendInt(b, int64(a.Status), 10), `,"detail":"`, a.detail.json)
	if !a.refusal {
		return append(b, "\"}\n"...)
	}
	b = append(appendAdvice(b, wholeSeconds(a.RetryAfter)), `","violated-policies":[`...)
	separator := ""
	for i := range charges {
		if c := &charges[i]; c.State.Refused && !c.Rule.Shadow {
			b, separator = appendAll(b, separator, c.Rule.Labels.Name), ","
		}
	}
	return append(b, "]}\n"...)
}

func appendAll(b []byte, texts ...string) []byte {
	for _, text := range texts {
		b = append(b, text...)
	}
	return b
}

// appendAdvice says when to come back, rounded up to a unit that people count in.
func appendAdvice(b []byte, seconds int64) []byte {
	const minute, hour, day = 60, 3600, 86400
	size, unit := int64(1), " second"
	switch {
	case seconds > 2*day:
		size, unit = day, " day"
	case seconds > 2*hour:
		size, unit = hour, " hour"
	case seconds > 2*minute:
		size, unit = minute, " minute"
	}
	b = append(strconv.AppendInt(append(b, "Try again in "...), (seconds+size-1)/size, 10), unit...)
	if seconds > 1 {
		b = append(b, 's')
	}
	return append(b, '.')
}
