package replay

import (
	"net/http"
	"strings"

	"sluice/internal/replay/accesslog"
)

// A headerBuilder turns what a log holds of a request's header into an http.Header.
type headerBuilder struct {
	ipHeader string // in canonical form
	header   http.Header
	values   []string
}

func newHeaderBuilder(ipHeader string) headerBuilder {
	return headerBuilder{ipHeader: ipHeader, header: http.Header{}}
}

// build returns a header that is valid until the next call.
func (b *headerBuilder) build(in *accesslog.Entry) http.Header {
	clear(b.header)
	b.values = b.values[:0]
	for _, h := range in.Headers {
		if earlier := b.header[h.Name]; earlier != nil {
			b.header[h.Name] = append(earlier, h.Value)
			continue
		}
		n := len(b.values)
		b.values = append(b.values, h.Value)
		b.header[h.Name] = b.values[n : n+1 : n+1]
	}
	if in.Forwarded != "" {
		b.header[b.ipHeader] = b.forwardingLines(in.Forwarded)
	}
	return b.header
}

// forwardingLines writes a list of addresses as a proxy would have sent it in ip_header.
func (b *headerBuilder) forwardingLines(list string) (lines []string) {
	if b.ipHeader != "Forwarded" {
		return []string{list}
	}
	for addr := range strings.SplitSeq(list, ",") {
		lines = append(lines, `for="`+strings.TrimSpace(addr)+`"`)
	}
	return lines
}
