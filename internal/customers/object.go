package customers

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"sluice/internal/config/yamldoc"
)

// An object is a JSON object that is read field by field, so that each error names
// its field. The library's own reading of a struct would take a field in any letter
// case, or twice, and could not tell null from a field that is left out.
type object struct {
	report *yamldoc.Report
	at     yamldoc.Value // its Key is the object's path, which is "" at the top
	fields map[string]gjson.Result
}

// readObject reads data, which must be one object with none but the known fields.
func readObject(r *yamldoc.Report, at yamldoc.Value, data []byte, known ...string) object {
	parsed := gjson.ParseBytes(data)
	if parsed.IsObject() {
		if err := checkSyntax(data); err != nil {
			return notAnObject(r, at, known, err.Error())
		}
	}
	return objectOf(r, at, parsed, known)
}

func checkSyntax(data []byte) error {
	d := json.NewDecoder(bytes.NewReader(data))
	if err := d.Decode(new(json.RawMessage)); errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it does not end with }")
	} else if err != nil {
		return err
	}
	if _, err := d.Token(); !errors.Is(err, io.EOF) {
		return errors.New("more text follows it")
	}
	return nil
}

// objectOf is readObject for JSON whose syntax has been checked.
func objectOf(r *yamldoc.Report, at yamldoc.Value, parsed gjson.Result, known []string) object {
	if !parsed.IsObject() {
		return notAnObject(r, at, known, "it does not start with {")
	}
	o := object{r, at, map[string]gjson.Result{}}
	for name, value := range parsed.ForEach {
		o.set(name.Str, value, known)
	}
	return o
}

func notAnObject(r *yamldoc.Report, at yamldoc.Value, known []string, why string) object {
	r.Errorf(at, `this is not a JSON object such as {"%s": ...}: %s`, known[0], why)
	at.Invalid = true
	return object{report: r, at: at}
}

func (o object) set(name string, value gjson.Result, known []string) {
	switch {
	case !slices.Contains(known, name):
		o.report.Errorf(o.at, "unknown field %.24q: %s", name, yamldoc.Suggest(name, known))
	case o.has(name):
		o.report.Errorf(o.place(name), "is given twice: keep one of the two")
	default:
		o.fields[name] = value
	}
}

func (o object) has(name string) bool { return o.fields[name].Exists() }

func (o object) isNull(name string) bool { return o.fields[name].Type == gjson.Null }

func (o object) place(name string) yamldoc.Value {
	v := o.at
	if v.Key = name; o.at.Key != "" {
		v.Key = o.at.Key + "." + name
	}
	return v
}

// value returns a string, number or boolean as text. A field that is null or left out is not set.
func (o object) value(name string) yamldoc.Value {
	if o.isNull(name) {
		return yamldoc.Value{}
	}
	v := o.place(name)
	switch field := o.fields[name]; field.Type {
	case gjson.String:
		v.Text = field.Str
	case gjson.JSON:
		o.report.Errorf(v, "takes one plain value, not a list or an object")
		v.Invalid = true
	default:
		v.Text = field.Raw
	}
	return v
}

// text is value for a field that takes no number, since 0 could be meant as false.
func (o object) text(name string) yamldoc.Value {
	v := o.value(name)
	if v.Usable() && o.fields[name].Type == gjson.Number {
		o.report.Errorf(v, "takes text, not a number")
		v.Invalid = true
	}
	return v
}

// objects returns the items of a list of objects.
func (o object) objects(name string, known ...string) (objects []object) {
	if !o.isNull(name) && !o.fields[name].IsArray() {
		o.report.Errorf(o.place(name), `takes a list, as in [{"%s": ...}]`, known[0])
		return nil
	}
	for i, item := range o.fields[name].Array() {
		objects = append(objects, objectOf(o.report, o.place(name+"["+strconv.Itoa(i)+"]"), item, known))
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
