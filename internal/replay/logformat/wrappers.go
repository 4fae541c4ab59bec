package logformat

import (
	"strings"

	"github.com/tidwall/gjson"
)

// unwrap removes the outermost wrapper of a line, if it has one. It returns an
// error for a piece of a line that a container runtime has split.
func (p *Parser) unwrap(line string) (inner string, wrapped bool, err error) {
	if strings.HasPrefix(line, `{"log":`) && gjson.Valid(line) {
		text := gjson.Get(line, "log").Str
		// Docker splits a line every 16 KiB, and only the last piece has the newline.
		partial := len(text) >= 16_000 && !strings.HasSuffix(text, "\n")
		inner, err = p.pieces.add(gjson.Get(line, "stream").Str, text, partial)
		return inner, true, err
	}
	if stream, text, partial, ok := cutCRI(line); ok {
		inner, err = p.pieces.add(stream, text, partial)
		return inner, true, err
	}
	for _, cut := range prefixes {
		if inner, ok := cut(line); ok {
			return inner, true, nil
		}
	}
	return "", false, nil
}

// Each of these returns the rest of a line that starts with its kind of prefix.
var prefixes = []func(line string) (string, bool){cutColour, cutCompose, cutPod, cutSyslog5424, cutSyslog}

// cutCRI reads the files of containerd and CRI-O: "TIME stdout F text", with P for all but a line's last piece.
func cutCRI(line string) (stream, text string, partial, ok bool) {
	if !startsWithISOTime(line) {
		return "", "", false, false
	}
	_, rest := cutField(line)
	stream, rest = cutField(rest)
	tag, text, _ := strings.Cut(rest, " ")
	return stream, text, tag == "P", (stream == "stdout" || stream == "stderr") && (tag == "F" || tag == "P")
}

// cutColour cuts a terminal's colour code, which Compose puts around its prefix.
func cutColour(line string) (string, bool) {
	rest, ok := strings.CutPrefix(line, "\x1b[")
	if !ok {
		return "", false
	}
	return strings.CutPrefix(strings.TrimLeft(rest, "0123456789;"), "m")
}

// cutCompose cuts the "web-1  | " of docker compose logs and docker service logs.
func cutCompose(line string) (string, bool) {
	name, rest := cutField(line)
	rest, ok := strings.CutPrefix(rest, "|")
	return rest, ok && madeOf(name, "-_.@") && !isAddr(name)
}

// cutPod cuts the "[pod/web-1/nginx] " of kubectl logs --prefix.
func cutPod(line string) (string, bool) {
	if !strings.HasPrefix(line, "[pod/") {
		return "", false
	}
	_, rest, ok := strings.Cut(line, "]")
	return rest, ok
}

// cutSyslog5424 cuts "<PRIORITY>1 TIME HOST APP PID ID DATA " (RFC 5424).
func cutSyslog5424(line string) (string, bool) {
	rest, ok := strings.CutPrefix(cutPriority(line), "1 ")
	if !ok || line[0] != '<' {
		return "", false
	}
	for range 5 {
		_, rest = cutField(rest)
	}
	if !strings.HasPrefix(rest, "[") {
		return strings.CutPrefix(rest, "-")
	}
	end := indexUnescaped(rest, "] ")
	return rest[end+1:], end >= 0
}

// cutSyslog cuts "<PRIORITY>TIME HOST TAG: " (RFC 3164), of which syslog daemons,
// journalctl and the --timestamps of Docker and kubectl each write a part.
func cutSyslog(line string) (string, bool) {
	rest, timed := cutSyslogTime(cutPriority(line))
	first, afterFirst := cutField(rest)
	second, afterSecond := cutField(afterFirst)
	switch {
	case isSyslogTag(first) && (timed || strings.HasSuffix(first, "]:")):
		return afterFirst, true
	case timed && isSyslogTag(second):
		return afterSecond, true
	}
	return rest, len(rest) < len(line)
}

func cutPriority(line string) string {
	if rest, ok := strings.CutPrefix(line, "<"); ok {
		if priority, rest, ok := strings.Cut(rest, ">"); ok && isNumber(priority) {
			return rest
		}
	}
	return line
}

// cutSyslogTime cuts "Mar  2 15:04:05" or an ISO 8601 time, if the line starts with one.
func cutSyslogTime(line string) (string, bool) {
	month, rest := cutField(line)
	if startsWithISOTime(line) {
		return rest, true
	}
	day, rest := cutField(rest)
	clock, rest := cutField(rest)
	if len(month) == 3 && isLetter(month[0]) && isNumber(day) && strings.Count(clock, ":") == 2 {
		return rest, true
	}
	return line, false
}

// isSyslogTag reports whether a field is like "nginx:" or "haproxy[812]:".
func isSyslogTag(field string) bool {
	name, ok := strings.CutSuffix(field, ":")
	return ok && madeOf(name, "-_./@[]")
}

func startsWithISOTime(text string) bool {
	return len(text) > 19 && text[4] == '-' && text[10] == 'T' && text[13] == ':' && isNumber(text[:4])
}
