package usage

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Format is a way to write an export: Head, the periods with Separator between them, and Tail.
type Format struct {
	ContentType           string
	Head, Separator, Tail string
	Append                func(text []byte, p Period) []byte
}

// Formats are the formats by name.
var Formats = map[string]Format{
	"json": {ContentType: "application/json", Head: `{"usage":[`, Separator: ",", Tail: "]}\n", Append: appendJSON},
	"csv":  {ContentType: "text/csv; charset=utf-8", Head: "customer,limit,start,end,used,allowed,route\r\n", Append: appendCSV},
}

func appendJSON(text []byte, p Period) []byte {
	object, _ := json.Marshal(p) // only a year past 9999 could fail
	return append(text, object...)
}

func appendCSV(text []byte, p Period) []byte {
	allowed := ""
	if p.Allowed != nil {
		allowed = strconv.FormatInt(*p.Allowed, 10)
	}
	return fmt.Appendf(text, "%s,%s,%s,%s,%d,%s,%s\r\n", textCell(p.Customer), textCell(p.Limit),
		p.Start.Format(time.RFC3339), p.End.Format(time.RFC3339), p.Used, allowed, textCell(p.Route))
}

// textCell puts an apostrophe before what a spreadsheet would take for a formula, and
// before an apostrophe, so that two ids never look alike. Unlike encoding/csv, it also
// quotes semicolons and spaces, at which some spreadsheets start a new cell.
func textCell(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "=+-@'＝＋－＠") == 0 {
		text = "'" + text
	}
	if strings.ContainsAny(text, "\",; \t\r\n") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}
