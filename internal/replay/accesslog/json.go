package accesslog

import (
	"math"

	"github.com/tidwall/gjson"
)

// parseJSON reads a line of Sluice's own log.
func parseJSON(text []byte, l *line) error {
	object := gjson.ParseBytes(text).Map()
	field := func(name string) []byte { return []byte(object[name].Str) }
	l.method, l.host, l.target, l.keyID = field("method"), field("host"), field("target"), field("key_id")
	l.addr = addrIn(field("addr"))
	arrival := object["start"].Num * 1e6
	switch {
	case object["msg"].Str == "" || text[len(text)-1] != '}':
		return errFormat
	case object["msg"].Str != "request":
		return errNoRequest
	case len(l.method) == 0:
		return errRequest
	case !l.addr.IsValid():
		return errClient
	case !parseStatus([]byte(object["status"].Raw), l):
		return errStatus
	case !(arrival > 0 && arrival < float64(latest)):
		return errTime
	}
	l.at, l.masked = int64(math.Round(arrival)), true
	l.overLimit = object["limits"].Exists() || object["shadow"].Exists()
	return nil
}
