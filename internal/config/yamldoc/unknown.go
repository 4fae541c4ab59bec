package yamldoc

import (
	"reflect"
	"regexp"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// A KeyExplainer is a section that has its own message for some of the keys
// that it does not take. ExplainKey returns "" for the others.
type KeyExplainer interface{ ExplainKey(key string) string }

func (s *shape) explain(key string) string {
	if section, ok := reflect.Zero(s.typ).Interface().(KeyExplainer); ok {
		return section.ExplainKey(key)
	}
	return ""
}

var wordPattern = regexp.MustCompile(`^[a-z_]{1,12}$`)

// unknown reports a key that the section does not have. A stray comma or colon
// can turn part of a secret into a key, so in a secret section the message quotes
// only plain words, and in a file of secrets none.
func (w *walker) unknown(section Tree, at Value, under *yaml.Node, s *shape, secret bool) {
	word, _, joined := strings.Cut(at.Key, ":")
	near := Nearest(word, s.keys)
	home := w.home(word)
	if home != "" && levenshtein.ComputeDistance(word, near) > 1 {
		near = "" // a setting from elsewhere is likelier than two typing mistakes
	}
	where := Value{File: at.File, Line: at.Line}
	switch {
	case joined && near == word && near != "":
		w.Errorf(where, "%s: put a space after the colon", near)
	case s.explain(word) != "":
		w.Errorf(where, "%s", s.explain(word))
	case near == "" && !secret && home != "":
		w.Errorf(where, "%q does not belong here: put it %s", word, home)
	case w.options.Secret && near == "" && !isNull(under):
		w.Errorf(where, "unknown setting: remove it, make it a comment with #, or %s", Suggest("", s.keys))
	case secret && near == "" && (isNull(under) || !wordPattern.MatchString(word)):
		w.Errorf(where, "unknown setting: put a value with a comma in quotes, or %s", Suggest("", s.keys))
	default:
		w.Errorf(where, "unknown setting %q: %s", word, Suggest(word, s.keys))
	}
	if near == "" && secret { // what the section lacks is probably in the unknown setting
		whole := section[AtKey].(Value)
		whole.Invalid = true
		section[AtKey] = whole
	}
	if near != "" && section[near] == nil {
		at.Key = near
		section[near] = invalid(s.fields[near].Type, at)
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
		if t := itemType(root.fields[section].Type); t != valueType && w.shape(t).fields[key].Type != nil {
			homes = append(homes, "in the "+section+" section")
		}
	}
	return strings.Join(homes, " or ")
}
