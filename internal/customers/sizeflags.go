package customers

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"sluice/internal/config/yamldoc"
)

// String gives a size in the form that EditSizes reads.
func (s Size) String() string {
	var parts []string
	add := func(name, text string) {
		if text != "" {
			parts = append(parts, name+text)
		}
	}
	number := func(n *int64) string {
		if n == nil {
			return ""
		}
		return strconv.FormatInt(*n, 10)
	}
	add("", s.Rate)
	add("burst=", number(s.Burst))
	add("initial=", number(s.Initial))
	add("max_wait=", s.MaxWait)
	add("max=", number(s.Max))
	return s.Name + "=" + strings.Join(parts, ",")
}

// EditSizes returns the sizes of a record, which may be nil, after some --limit flags.
// NAME=RATE,burst=N replaces the size of that name, and NAME= removes it.
func EditSizes(record *Record, flags []string) (*Sizes, error) {
	r := new(yamldoc.Report)
	var sizes Sizes
	if record != nil {
		sizes = slices.Clone(record.Limits)
	}
	for _, flag := range flags {
		name, parts, found := strings.Cut(flag, "=")
		if !found {
			r.Errorf(field("--limit", ""), "write NAME=RATE, as in monthly=50000/month, or NAME= to remove a size")
		}
		before := len(sizes)
		sizes = slices.DeleteFunc(sizes, func(s Size) bool { return s.Name == name })
		if parts != "" {
			sizes = append(sizes, readSizeFlag(r, name, parts))
		} else if found && len(sizes) == before {
			r.Errorf(field("--limit", ""), "the customer has no size of its own for %.40q", name)
		}
	}
	return &sizes, invalid(r)
}

func readSizeFlag(r *yamldoc.Report, name, parts string) Size {
	o := object{r, field("--limit", ""), map[string]gjson.Result{}}
	for part := range strings.SplitSeq("name="+name+","+parts, ",") {
		key, text, found := strings.Cut(part, "=")
		if !found {
			key, text = "rate", part
		}
		o.set(strings.TrimSpace(key), gjson.Result{Type: gjson.String, Str: strings.TrimSpace(text)}, sizeFields)
	}
	return ReadSize(r, o.value)
}
