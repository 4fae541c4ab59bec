package customers

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"sluice/internal/config/yamldoc"
)

// MaxImportSize bounds the file that an import reads.
const MaxImportSize = 1 << 30

// Export writes the customers as JSON Lines, in the order of their ids.
func Export(w io.Writer, x *Index) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for record, err := range x.Sorted("") {
		if err == nil {
			err = encoder.Encode(record)
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

// ParseExport reads and checks what Export wrote. A record may span lines, and a
// key may be given as text, as in a keys file.
func ParseExport(file string, data []byte, plans Plans) (*Index, error) {
	text := yamldoc.DecodeText(data)
	decoder := json.NewDecoder(strings.NewReader(text))
	r, x := new(yamldoc.Report), NewIndex()
	at, counted := yamldoc.Value{File: file, Line: 1}, 0
	for !r.Full() {
		start := len(text) - len(strings.TrimLeft(text[decoder.InputOffset():], " \t\r\n"))
		at.Line, counted = at.Line+strings.Count(text[counted:start], "\n"), start
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			r.Errorf(at, `not valid JSON (%v): an import takes one object on each line, as "sluice customers export" writes`, err)
			break
		}
		before := r.ErrorCount()
		o := objectOf(r, at, gjson.ParseBytes(raw), recordFields)
		if record := o.record(plans); r.ErrorCount() == before && o.checkUnique(record, x) {
			x.Add(record)
		}
	}
	return x, invalid(r)
}

func (o object) record(plans Plans) *Record {
	r := o.report
	record := &Record{
		Plan: o.value("plan").Text, Limits: o.sizes(),
		PeriodStart: ReadPeriodStart(r, o.text("period_start")), Suspended: ReadSuspended(r, o.text("suspended")),
	}
	if id := o.value("id"); r.Require(o.at, id, `id: "acme"`) {
		record.ID = ReadID(r, id)
	}
	plans.Check(r, o.at, o.value("plan"))
	plans.CheckSizes(r, record.Plan, record.Limits, func(i int) yamldoc.Value { return o.place(fmt.Sprintf("limits[%d]", i)) })
	for _, k := range o.objects("keys", "sha256", "key", "expires", "plan") {
		key := Key{Expires: ReadExpiry(r, k.value("expires"))}
		key.SHA256, _ = ReadHash(r, k.at, k.value("key"), k.value("sha256"))
		if plan := k.value("plan"); plan.Given() && plan.Text != record.Plan {
			plans.Check(r, k.at, plan)
			key.Plan = plan.Text
		}
		record.Keys = append(record.Keys, key)
	}
	return record
}

// checkUnique reports an id or a key that came earlier in the file.
func (o object) checkUnique(record *Record, earlier *Index) bool {
	if earlier.Line(record.ID) != "" {
		o.report.Errorf(o.place("id"), "an earlier line has this id too: remove one of the two")
		return false
	}
	own := map[Hash]bool{}
	for i, key := range record.Keys {
		if own[key.SHA256] || earlier.Holder(key.SHA256) != "" {
			o.report.Errorf(o.place(fmt.Sprintf("keys[%d]", i)), "this key came earlier in the file too: remove one of the two")
			return false
		}
		own[key.SHA256] = true
	}
	return true
}
