package config

import (
	"reflect"
	"regexp"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// A shape is the keys of one section.
type shape struct {
	keys   []string
	fields map[string]reflect.StructField
}

func (w *walker) shape(t reflect.Type) *shape {
	if w.shapes[t] == nil {
		w.shapes[t] = shapeOf(t)
	}
	return w.shapes[t]
}

func shapeOf(t reflect.Type) *shape {
	s := &shape{fields: map[string]reflect.StructField{}}
	for field := range t.Fields() {
		switch key := field.Tag.Get("mapstructure"); key {
		case atKey:
		case ",squash":
			s = shapeOf(field.Type) // always the first field
		default:
			s.keys, s.fields[key] = append(s.keys, key), field
		}
	}
	return s
}

var wordPattern = regexp.MustCompile(`^[a-z_]{1,12}$`)

// unknown reports a key that the section does not have. Near a secret, a stray
// comma or colon makes a key of part of it, so only plain words are quoted there.
// In the keys file any word may be a key.
func (w *walker) unknown(section tree, at value, under *yaml.Node, s *shape, secret bool) {
	word, _, joined := strings.Cut(at.key, ":")
	near := nearest(word, s.keys)
	home := w.home(word)
	if home != "" && levenshtein.ComputeDistance(word, near) > 1 {
		near = "" // a setting from elsewhere is likelier than two slips
	}
	where := value{file: at.file, line: at.line}
	switch {
	case joined && near == word && near != "":
		w.fault(where, "%s: put a space after the colon", near)
	case s == w.shapes[sizeType] && w.shape(limitType).fields[word].Type != nil:
		w.fault(where, "a plan changes only a limit's size: set %s where the limit is defined", word)
	case near == "" && !secret && home != "":
		w.fault(where, "%q does not belong here: put it %s", word, home)
	case secret && near == "" && (w.root == keyFileType || isNull(under) || !wordPattern.MatchString(word)):
		w.fault(where, "unknown setting: put a value with a comma in quotes, or %s", suggest("", s.keys))
	default:
		w.fault(where, "unknown setting %q: %s", word, suggest(word, s.keys))
	}
	if near == "" && secret { // what the section lacks is probably in the unknown setting
		whole := section[atKey].(value)
		whole.spoiled = true
		section[atKey] = whole
	}
	if near != "" && section[near] == nil {
		at.key = near
		section[near] = spoiled(s.fields[near].Type, at)
	}
}

// home says where a setting belongs, if it is at the top or in a section there.
func (w *walker) home(key string) string {
	root := w.shape(w.root)
	var homes []string
	if _, ok := root.fields[key]; ok {
		homes = append(homes, "at the top level")
	}
	for _, section := range root.keys {
		t := root.fields[section].Type
		if t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t != valueType && w.shape(t).fields[key].Type != nil {
			homes = append(homes, "in the "+section+" section")
		}
	}
	return strings.Join(homes, " or ")
}
