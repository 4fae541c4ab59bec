package policy

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"sluice/proxy/identity"
	"sluice/proxy/request"
)

// unclearBody pays for all the requests whose field cannot be told. No honest
// client sends one, so that they share a bucket costs only those who try to slip past.
const unclearBody = "unreadable"

// byField is the source body. It counts a request without the field by its address.
type byField struct{ written, name string }

func parseField(name string) (Source, error) { return byField{name, request.FieldName(name)}, nil }

func (s byField) String() string { return "body:" + s.written }

func (s byField) Payer(r *request.Request, client *identity.Client) string {
	value, certain := r.Field(s.name)
	switch value = plainName(value); {
	case !certain:
		return unclearBody
	case value == "":
		return string(client.Address)
	}
	return hashed(value)
}

func (byField) Lookup(text string, t *Table) []string {
	if isHashed(text) || text == unclearBody {
		return []string{text}
	}
	return append(byAddress{}.Lookup(text, t), hashed(plainName(text)))
}

// plainName gives one form to the spellings that backends take for one account's
// name: in any case, with invisible characters, or with spaces or underscores around its words.
func plainName(name string) string {
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case r == '_' || unicode.IsControl(r):
			return ' '
		case unicode.Is(unicode.Cf, r):
			return -1
		}
		return request.FoldRune(r)
	}, norm.NFKC.String(name))), " ")
}
