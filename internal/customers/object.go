package customers

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"sluice/internal/config/yamldoc"
)

// An object is a JSON object that is read field by field, so that each error names
// its field. The library's own reading of a struct would take a field in any letter
// case, or twice, and could not tell null from a field that is left out.
type object struct {
	report *yamldoc.Report
	at     yamldoc.Value // its Key is the object's path, which is "" at the top
	fields map[string]json.RawMessage
}

// readObject reads data, which must be one object with none but the known fields.
func readObject(r *yamldoc.Report, at yamldoc.Value, data []byte, known ...string) object {
	o := object{r, at, map[string]json.RawMessage{}}
	if err := o.read(json.NewDecoder(bytes.NewReader(data)), known); err != nil {
		r.Errorf(at, `this is not a JSON object such as {"%s": ...}: %v`, known[0], err)
		o.at.Invalid = true
	}
	return o
}

func (o object) read(d *json.Decoder, known []string) error {
	if first, err := d.Token(); err != nil || first != json.Delim('{') {
		return errors.New("it does not start with {")
	}
	for d.More() {
		token, err := d.Token()
		var raw json.RawMessage
		if err == nil {
			err = d.Decode(&raw)
		}
		if err != nil {
			return err
		}
		name, _ := token.(string)
		o.set(name, raw, known)
	}
	if _, err := d.Token(); err != nil {
		return errors.New("it does not end with }")
	}
	if _, err := d.Token(); !errors.Is(err, io.EOF) {
		return errors.New("more text follows it")
	}
	return nil
}

func (o object) set(name string, raw json.RawMessage, known []string) {
	switch {
	case !slices.Contains(known, name):
		o.report.Errorf(o.at, "unknown field %.24q: %s", name, yamldoc.Suggest(name, known))
	case o.has(name):
		o.report.Errorf(o.place(name), "is given twice: keep one of the two")
	default:
		o.fields[name] = raw
	}
}

func (o object) has(name string) bool { return o.fields[name] != nil }

func (o object) isNull(name string) bool { return !o.has(name) || string(o.fields[name]) == "null" }

func (o object) place(name string) yamldoc.Value {
	v := o.at
	v.Key = strings.TrimPrefix(v.Key+"."+name, ".")
	return v
}

// value returns a string, number or boolean as text. A field that is null or left out is not set.
func (o object) value(name string) yamldoc.Value {
	if o.isNull(name) {
		return yamldoc.Value{}
	}
	v := o.place(name)
	switch raw := o.fields[name]; raw[0] {
	case '"':
		_ = json.Unmarshal(raw, &v.Text) // the decoder has checked its syntax
	case '{', '[':
		o.report.Errorf(v, "takes one plain value, not a list or an object")
		v.Invalid = true
	default:
		v.Text = string(raw)
	}
	return v
}

// text is value for a field that takes no number, since 0 could be meant as false.
func (o object) text(name string) yamldoc.Value {
	v := o.value(name)
	if v.Usable() && strings.ContainsRune("-0123456789", rune(o.fields[name][0])) {
		o.report.Errorf(v, "takes text, not a number")
		v.Invalid = true
	}
	return v
}

// objects returns the items of a list of objects.
func (o object) objects(name string, known ...string) []object {
	var items []json.RawMessage
	if !o.isNull(name) && json.Unmarshal(o.fields[name], &items) != nil {
		o.report.Errorf(o.place(name), `takes a list, as in [{"%s": ...}]`, known[0])
	}
	objects := make([]object, len(items))
	for i, item := range items {
		objects[i] = readObject(o.report, o.place(fmt.Sprintf("%s[%d]", name, i)), item, known...)
	}
	return objects
}

// sizes reads the field limits.
func (o object) sizes() (sizes Sizes) {
	for _, s := range o.objects("limits", sizeFields...) {
		sizes = append(sizes, ReadSize(s.report, s.value))
	}
	return sizes
}
