package request

import (
	"bytes"
	"encoding/json"
	"io"
	"mime"
	"mime/multipart"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"
)

// MaxBody is the largest body in which a field is looked for.
const MaxBody = 64 << 10

// A Body gives a request's body, without taking it from the backend.
type Body interface {
	// Bytes reports false if the body is larger than MaxBody, or broken.
	Bytes() ([]byte, bool)
}

// SetBody gives a request that came from no client a body, as curl's --data would. An empty one is none.
func (r *Request) SetBody(text string) {
	r.HasBody, r.Body = text != "", textBody(text)
	if r.HasBody && r.Header.Get("Content-Type") == "" {
		r.Header.Set("Content-Type", formType)
	}
}

const formType = "application/x-www-form-urlencoded"

type textBody string

func (b textBody) Bytes() ([]byte, bool) { return []byte(b), len(b) <= MaxBody }

// Field returns a top-level field of a form or JSON body, or "" if there is none.
// It reports false if backends could differ on the value: the body is too large or
// cannot be read, or the field is there twice. The query counts as part of the
// form, as it does to many backends. The name is as FieldName gives it.
func (r *Request) Field(name string) (value string, certain bool) {
	f := fieldSearch{name: name}
	f.inForm(r.Query())
	if r.HasBody && r.Body != nil {
		if body, whole := r.Body.Bytes(); !whole || !f.inBody(r, body) {
			return "", false
		}
	}
	return f.value, !f.unclear
}

// A fieldSearch looks for the one field of a name.
type fieldSearch struct {
	name, value    string
	found, unclear bool
}

func (f *fieldSearch) add(value string) {
	f.value, f.unclear, f.found = value, f.unclear || f.found, true
}

// inBody reports whether the body could be read.
func (f *fieldSearch) inBody(r *Request, body []byte) bool {
	kind, parameters, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	charset := strings.ToLower(parameters["charset"])
	switch {
	case len(body) == 0:
		return true
	case len(r.Header["Content-Type"]) > 1 || r.Header["Content-Encoding"] != nil:
		return false
	case err != nil && r.Header.Get("Content-Type") != "": // PHP takes "TYPE,text" and "TYPE text" for TYPE
		return false
	case httpguts.HeaderValuesContainsToken(r.Header["Connection"], "Content-Type"): // the backend will not get the type
		return false
	case charset != "" && charset != "utf-8" && charset != "us-ascii" && !strings.HasPrefix(charset, "iso-8859-"):
		return false
	case kind == "multipart/form-data":
		return f.inMultipart(body, parameters["boundary"])
	}
	// Many backends read JSON whatever the type says, so a form that is also JSON is read as both.
	// Some take a body without a type for a form.
	isForm := strings.HasPrefix(kind, formType)
	if isForm || kind == "" {
		f.inForm(string(body))
	}
	return f.inJSON(bytes.TrimPrefix(body, []byte("\uFEFF"))) || isForm
}

func (f *fieldSearch) inForm(form string) {
	for field := range strings.SplitSeq(form, "&") {
		if name, value, _ := strings.Cut(field, "="); FieldName(name) == f.name {
			f.add(Decode(value, true))
			f.unclear = f.unclear || strings.Contains(value, ";") // some backends end the value there
			continue
		}
		_, rest, _ := strings.Cut(field, ";")
		for part := range strings.SplitSeq(rest, ";") {
			name, _, _ := strings.Cut(part, "=")
			f.unclear = f.unclear || FieldName(name) == f.name
		}
	}
}

func (f *fieldSearch) inJSON(body []byte) bool {
	if !json.Valid(body) { // unlike gjson's check, it does not recurse into nested values
		return false
	}
	document := gjson.ParseBytes(body)
	document.ForEach(func(key, value gjson.Result) bool {
		if FieldName(key.Str) == f.name {
			f.add(value.String())
			f.unclear = f.unclear || value.Type == gjson.JSON
		}
		return true
	})
	return document.IsObject()
}

func (f *fieldSearch) inMultipart(body []byte, boundary string) bool {
	parts := multipart.NewReader(bytes.NewReader(body), boundary)
	// A part that this reader passes over, before the first boundary or after the last, is one to PHP.
	dispositions := bytes.Count(bytes.ToLower(body), []byte("content-disposition"))
	for ; ; dispositions-- {
		part, err := parts.NextRawPart()
		if err != nil {
			return err == io.EOF && dispositions == 0 // a wrapped EOF means that the body was cut short
		}
		name := strings.Trim(part.FormName(), "'")
		if name == "" || hasEncodedName(part) {
			return false
		}
		if FieldName(name) == f.name {
			value, err := io.ReadAll(part)
			f.add(string(value))
			mayEndEarlier := bytes.Contains(value, []byte("\n--")) // backends differ on what a boundary is
			f.unclear = f.unclear || err != nil || mayEndEarlier || part.Header.Get("Content-Transfer-Encoding") != ""
		}
	}
}

// hasEncodedName reports whether a part has a name* (RFC 2231), which only some backends prefer to its name.
func hasEncodedName(part *multipart.Part) bool {
	disposition := strings.ToLower(part.Header.Get("Content-Disposition"))
	return strings.Count(disposition, "name*") > strings.Count(disposition, "filename*")
}
