package logformat

import (
	"errors"
	"fmt"
	"net/textproto"
	"regexp"
	"slices"
	"strings"
)

// A Layout is a format in the words of nginx's log_format.
type Layout struct {
	start     string // the text before the first variable
	variables []variable
	client    string // the name of the variable that holds the client
}

// A variable is one $name of a layout.
type variable struct {
	name   string
	header string // the request header that it holds, if any
	cookie string // the cookie that it holds, if any
	next   string // the text between it and the next variable
}

// The client is the first of these variables that a layout has.
var clientVariables = []string{
	"proxy_protocol_addr", "remote_addr", "proxy_add_x_forwarded_for", "http_x_forwarded_for", "http_x_real_ip", "http_cf_connecting_ip",
}

var (
	variablePattern  = regexp.MustCompile(`\$(?:\{(\w+)\}|(\w+))`)
	directivePattern = regexp.MustCompile(`^(?:log_format\s+\S+\s+)?(?:escape=\w+\s+)?('.*)$|^log_format\s+\S+\s+(?:escape=\w+\s+)?(".*)$`)
	stringPattern    = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|#[^\r]*`)
	configEscapes    = strings.NewReplacer(`\t`, "\t", `\"`, `"`, `\'`, `'`, `\\`, `\`)
	// A path and its query with nothing between them are read as one value.
	joinedVariables = strings.NewReplacer("$uri$is_args$args", "$request_uri", "$uri$is_args$query_string", "$request_uri")
)

// ParseLayout takes the text of a log_format, or the whole directive as it stands in nginx.conf.
func ParseLayout(text string) (*Layout, error) {
	text = joinedVariables.Replace(configEscapes.Replace(layoutText(text)))
	between := variablePattern.Split(strings.TrimSpace(text), -1)
	l := &Layout{start: between[0]}
	for i, match := range variablePattern.FindAllStringSubmatch(text, -1) {
		v := variable{name: strings.ToLower(match[1] + match[2]), next: between[i+1]}
		if name, ok := strings.CutPrefix(v.name, "http_"); ok && name != "host" {
			v.header = textproto.CanonicalMIMEHeaderKey(strings.ReplaceAll(name, "_", "-"))
		}
		if strings.HasPrefix(v.name, "cookie_") {
			v.cookie = (match[1] + match[2])[len("cookie_"):]
		}
		l.variables = append(l.variables, v)
	}
	if i := slices.IndexFunc(clientVariables, func(name string) bool { return l.has(name) }); i >= 0 {
		l.client = clientVariables[i]
	}
	if err := l.check(); err != nil {
		return nil, err
	}
	return l, nil
}

// layoutText joins the quoted strings of a directive. Any other text is returned as it is.
func layoutText(text string) string {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	match := directivePattern.FindStringSubmatch(strings.ReplaceAll(text, "\n", "\r"))
	if match == nil {
		return text
	}
	var joined strings.Builder
	for _, quoted := range stringPattern.FindAllString(match[1]+match[2], -1) {
		if quoted[0] != '#' {
			joined.WriteString(quoted[1 : len(quoted)-1])
		}
	}
	return joined.String()
}

func (l *Layout) has(names ...string) bool {
	return slices.ContainsFunc(l.variables, func(v variable) bool { return slices.Contains(names, v.name) })
}

func (l *Layout) check() error {
	switch {
	case len(l.variables) == 0:
		return errors.New("it has no nginx variable such as $remote_addr; in a shell, put it in single quotes")
	case l.client == "":
		return errors.New("it needs the client: $remote_addr or $http_x_forwarded_for")
	case !l.has("time_local", "time_iso8601", "msec"):
		return errors.New("it needs the time: $time_local, $time_iso8601 or $msec")
	case !l.has("request") && (!l.has("request_method") || !l.has("request_uri", "uri")):
		return errors.New("it needs the request: $request, or $request_method and $request_uri")
	}
	for i, v := range l.variables[:len(l.variables)-1] {
		if following := l.variables[i+1].name; v.next == "" && following != "request_uri" && following != "uri" {
			return fmt.Errorf("nothing separates $%s from $%s; write one made-up variable, such as $other, for both", v.name, following)
		}
	}
	return nil
}
