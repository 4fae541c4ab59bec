package replay

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
)

// parseJSON reads a line of Sluice's own log.
func parseJSON(text []byte, l *line) error {
	object := flatJSON(text)
	message := object.text(`"msg":`)
	l.method = object.text(`"method":`)
	switch {
	case len(message) == 0 || text[len(text)-1] != '}':
		return errFormat
	case string(message) != "request":
		return errNoRequest
	case len(l.method) == 0:
		return errRequest
	}
	if l.addr = addrIn(object.text(`"addr":`)); !l.addr.IsValid() {
		return errClient
	}
	if !parseStatus(object.number(`"status":`), l) {
		return errStatus
	}
	start, err := strconv.ParseFloat(string(object.number(`"start":`)), 64) // the arrival; ts is the response's end
	if err != nil || !(start > 0 && start*1e6 < float64(latest)) {
		return errTime
	}
	l.at, l.own = int64(math.Round(start*1e6)), true
	l.objected = len(object.after(`"limits":`)) > 0 || len(object.after(`"shadow":`)) > 0
	l.host, l.target, l.keyID = object.text(`"host":`), object.text(`"target":`), object.text(`"key_id":`)
	return nil
}

// A flatJSON is an object with no other inside it. Its fields are found by
// searching, since decoding it would take as long as deciding its request. No
// client can forge a `"name":`, because the quotes in a value are escaped.
type flatJSON []byte

// after returns all that follows a name.
func (o flatJSON) after(name string) []byte {
	_, rest, _ := bytes.Cut(o, []byte(name))
	return bytes.TrimLeft(rest, " ")
}

func (o flatJSON) number(name string) []byte {
	rest := o.after(name)
	return rest[:max(0, bytes.IndexAny(rest, ",} "))]
}

// text returns a string's value, or nothing if there is no valid one.
func (o flatJSON) text(name string) []byte {
	rest := o.after(name)
	if len(rest) == 0 || rest[0] != '"' {
		return nil
	}
	value, _, _ := bytes.Cut(rest[1:], []byte(`"`))
	if bytes.IndexByte(value, '\\') < 0 {
		return value
	}
	var decoded string
	if json.NewDecoder(bytes.NewReader(rest)).Decode(&decoded) != nil {
		return nil
	}
	return []byte(decoded)
}
