package answer

import (
	"cmp"
	"encoding/json"
	"html"
	"net/http"
	"strconv"
	"strings"

	"sluice/proxy/policy"
)

const (
	pageStart = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">` +
		`<meta name="color-scheme" content="light dark"><title>`
	pageBody = `</title><body style="font:1.1rem/1.5 system-ui,sans-serif;max-width:34rem;margin:20vh auto;padding:0 1rem"><h1>`
	pageEnd  = "</p></body></html>\n"

	refusalType = "https://iana.org/assignments/http-problem-types#quota-exceeded"
)

func (a *Answer) title() string { return cmp.Or(http.StatusText(a.Status), "Request Refused") }

// appendDetail appends what the answer has to say, with its own text passed through escape.
func (a *Answer) appendDetail(b []byte, escape func(string) string) []byte {
	if a.detail != "" {
		if b = append(b, escape(a.detail)...); a.refusal {
			b = append(b, ' ')
		}
	}
	if a.refusal {
		b = appendAdvice(b, wholeSeconds(a.RetryAfter))
	}
	return b
}

func (a *Answer) appendPage(b []byte) []byte {
	b = appendAll(b, pageStart, a.title(), pageBody, a.title(), "</h1><p>")
	return append(a.appendDetail(b, html.EscapeString), pageEnd...)
}

func (a *Answer) appendProblem(b []byte, m *policy.Match) []byte {
	kind := "about:blank"
	if a.refusal {
		kind = refusalType
	}
	b = appendAll(b, `{"type":"`, kind, `","title":"`, a.title(), `","status":`)
	b = append(strconv.AppendInt(b, int64(a.Status), 10), `,"detail":"`...)
	b = append(a.appendDetail(b, escapeJSON), '"')
	if a.refusal {
		b = append(appendRefusers(append(b, `,"violated-policies":[`...), m.Charges), ']')
	}
	if m.TakesKeys() { // this is what SDKs in OpenAI's style show
		b = appendAll(a.appendDetail(append(b, `,"error":{"message":"`...), escapeJSON), `","code":"`, a.errorCode(), `"}`)
	}
	return append(b, "}\n"...)
}

func (a *Answer) errorCode() string {
	if a.code != "" {
		return a.code
	}
	return strings.ReplaceAll(strings.ToLower(a.title()), " ", "_")
}

func appendRefusers(b []byte, charges policy.Charges) []byte {
	separator := ""
	for i := range charges {
		if c := &charges[i]; c.Refuses() {
			b, separator = appendAll(b, separator, c.Rule.Labels.Name), ","
		}
	}
	return b
}

func escapeJSON(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted[1 : len(quoted)-1])
}

func appendAll(b []byte, texts ...string) []byte {
	for _, text := range texts {
		b = append(b, text...)
	}
	return b
}
