package challenge

import (
	"crypto/sha256"
	_ "embed" // for the page's files
	"encoding/base64"
	"encoding/hex"
	"html"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

var (
	//go:embed page.html
	markupFile string
	//go:embed page.css
	styleFile string
	//go:embed solver.js
	solverFile string
	//go:embed page.js
	scriptFile string

	style  = compact(styleFile)
	script = compact(solverFile + scriptFile)

	// pieces is the page, cut at the places that AppendPage fills.
	pieces = strings.Split(strings.NewReplacer("{{style}}", style, "{{script}}", script).Replace(compact(markupFile)), "{{}}")

	headers = http.Header{
		"Content-Type":  {"text/html; charset=utf-8"},
		"Cache-Control": {"no-store"},
		"Content-Security-Policy": {"default-src 'none'; script-src " + hashSource(script) + "; style-src " + hashSource(style) +
			"; img-src data:; base-uri 'none'; form-action 'none'"},
		"X-Content-Type-Options": {"nosniff"},
		"X-Robots-Tag":           {"noindex"},
	}
)

// Page is what differs from one challenge to the next.
type Page struct {
	// Network is the client's, and becomes that of the pass.
	Network netip.Prefix
	// Target is the path and query that the client asked for, as it spelt them.
	Target string
	// Message is an optional sentence from the operator, as plain text.
	Message string
	// RetrySeconds is how long a visitor who cannot earn a pass waits before the page tries again.
	// The page waits at least ten seconds, so that it can be read.
	RetrySeconds int
}

// AppendPage appends the page, with a fresh puzzle, to dst.
func (i *Issuer) AppendPage(dst []byte, page Page, now time.Time) []byte {
	p := i.newPuzzle(page.Network, now)
	retry := int64(max(page.RetrySeconds, i.minRetry))
	dst = strconv.AppendInt(append(dst, pieces[0]...), retry, 10)
	dst = appendRefreshURL(dst, page.Target)
	dst = hex.AppendEncode(append(dst, pieces[1]...), p[:])
	dst = strconv.AppendInt(append(dst, pieces[2]...), i.lifetime, 10)
	dst = strconv.AppendInt(append(dst, pieces[3]...), retry, 10)
	dst = append(append(dst, pieces[4]...), html.EscapeString(page.Message)...)
	return append(dst, pieces[5]...)
}

// appendRefreshURL names the address that a browser without scripts tries again. A refresh that names
// none does not reload an address with a fragment, but only scrolls; this one loses the fragment.
// It is relative to the target's folder, so that no target, such as //example.com, leads off the site.
func appendRefreshURL(dst []byte, target string) []byte {
	const maxSize = 2048 // a client must not be able to inflate the page
	path, _, _ := strings.Cut(target, "?")
	slash := strings.LastIndexByte(path, '/')
	if slash < 0 || len(target)-slash > maxSize {
		return dst
	}
	return append(append(dst, ";url=."...), html.EscapeString(target[slash:])...)
}

// SetHeaders sets the page's response headers, but for Content-Length and Retry-After. All responses
// share the values, so the caller may replace or add to them but must not write into them.
func SetHeaders(h http.Header) {
	for name, values := range headers {
		h[name] = values
	}
}

// compact drops indentation, empty lines and lines that are only a comment.
func compact(source string) string {
	var lines []string
	for line := range strings.Lines(source) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "//") && !strings.HasPrefix(line, "<!--") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// hashSource names an inline script or style in a Content-Security-Policy.
func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
