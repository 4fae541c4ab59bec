package yamldoc

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Tree is a section in the form that viper takes. It holds Values, Trees and
// slices ([]any) of either.
type Tree = map[string]any

// AtKey is the key under which a Tree holds its own position.
const AtKey = "@"

const (
	aliasAllowance = 500_000 // how many nodes aliases may add to a document
	maxMergeDepth  = 16
)

// Options describe the kind of file that Walk reads.
type Options struct {
	Example string // what an empty file is told to start with
	Secret  bool   // any word in the file may be a secret
	// In these settings a variable that is not set is no error: the value is Invalid, and stays as written.
	MayBeUnset []string
}

// A walker checks a YAML document against the shape of a settings struct.
type walker struct {
	*Report
	options Options
	file    string
	budget  int // steps left; negative once the document has been refused
	root    reflect.Type
	shapes  map[reflect.Type]*shape
}

// Walk returns a file's settings in the shape of T, or nil if nothing can be made of it.
func Walk[T any](r *Report, doc Document, o Options) Tree {
	switch {
	case doc.Broken:
		return nil
	case doc.Node == nil:
		r.Errorf(Value{File: doc.File}, "the file is empty: start with %s", o.Example)
		return nil
	case doc.Node.Content[0].Kind != yaml.MappingNode:
		r.Errorf(Value{File: doc.File, Line: doc.Node.Content[0].Line}, "this is not a set of settings: start with %s", o.Example)
		return nil
	}
	w := walker{Report: r, options: o, file: doc.File, root: reflect.TypeFor[T](), budget: doc.Budget, shapes: map[reflect.Type]*shape{}}
	root := w.section(doc.Node.Content[0], w.root, Value{File: doc.File}, o.Secret)
	if w.budget < 0 {
		return nil
	}
	return root
}

func (w *walker) shape(t reflect.Type) *shape {
	if w.shapes[t] == nil {
		w.shapes[t] = shapeOf(t)
	}
	return w.shapes[t]
}

// resolve follows an alias and takes the step from the budget. It returns nil once the
// document has grown past its budget.
func (w *walker) resolve(n *yaml.Node) *yaml.Node {
	if w.budget < 0 {
		return nil
	}
	line := n.Line
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if w.budget -= 1 + len(n.Value)/16; w.budget < 0 {
		w.refuse(line)
		return nil
	}
	return n
}

func (w *walker) refuse(line int) {
	w.budget, w.errors = -1, messages{}
	w.Errorf(Value{File: w.file, Line: line}, "aliases and merges expand too far here: nest fewer of them")
}

// node converts the YAML under a key to the type t, as the field's tag directs.
// It returns nil once the document has been refused.
func (w *walker) node(n *yaml.Node, t reflect.Type, tag reflect.StructTag, at Value, secret bool) any {
	n = w.resolve(n)
	switch {
	case n == nil:
		return nil
	case n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str":
		w.Errorf(at, "YAML tags are not supported: put a value that starts with ! in quotes")
	case t.Kind() == reflect.Slice:
		return w.list(n, t, tag, at, secret)
	case t == valueType && isNull(n):
		w.Errorf(at, "has no value: give it one, or remove it")
	case t == valueType && n.Kind == yaml.ScalarNode:
		return w.scalar(n, at)
	case t == valueType && n.Kind == yaml.MappingNode:
		w.Errorf(at, "%s", cmp.Or(tag.Get("ifSection"), "takes plain text here: put it in quotes, or remove the space after its colon"))
	case t == valueType:
		w.Errorf(at, "takes one value, not a list")
	case n.Kind == yaml.MappingNode || isNull(n):
		return w.section(n, t, at, secret)
	case n.Kind == yaml.ScalarNode && tag.Get("plain") != "":
		key := tag.Get("plain")
		return Tree{AtKey: at, key: w.node(n, w.shape(t).fields[key].Type, "", at, secret)}
	default:
		w.Errorf(at, "takes settings here, as in {%s: ...}", w.shape(t).keys[0])
	}
	return invalid(t, at)
}

// list also takes one item in place of a list of one: any plain value, and a section if the tag allows it.
func (w *walker) list(n *yaml.Node, t reflect.Type, tag reflect.StructTag, at Value, secret bool) any {
	items := n.Content
	plain := n.Kind == yaml.ScalarNode && (t.Elem() == valueType || tag.Get("plain") != "")
	switch {
	case isNull(n):
	case n.Kind == yaml.SequenceNode:
	case plain && strings.Contains(n.Value, ",") && tag.Get("commas") == "":
		w.Errorf(at, "several values go in brackets: write %s: [A, B]", at.Key)
		return invalid(t, at)
	case plain || t.Elem() == valueType || tag.Get("oneOrList") != "":
		items = []*yaml.Node{n}
	default:
		w.Errorf(at, `takes a list: start each entry with "- ", as in - {%s: ...}`, w.shape(t.Elem()).keys[0])
		return invalid(t, at)
	}
	list := make([]any, 0, len(items))
	for _, item := range items {
		at.Line = item.Line
		list = append(list, w.node(item, t.Elem(), tag, at, secret))
	}
	return list
}

// invalid stands in for a setting whose error has been reported.
func invalid(t reflect.Type, at Value) any {
	at.Invalid = true
	switch {
	case t == valueType:
		return at
	case t.Kind() == reflect.Slice:
		return []any{invalid(t.Elem(), at)}
	}
	return Tree{AtKey: at}
}

func (w *walker) section(n *yaml.Node, t reflect.Type, at Value, secret bool) Tree {
	section := Tree{AtKey: at}
	w.fill(section, n, w.shape(t), secret, 0)
	return section
}

// fill adds a mapping's keys to section, then those of the mappings that it
// merges. As in YAML, the first to set a key wins.
func (w *walker) fill(section Tree, n *yaml.Node, s *shape, secret bool, depth int) {
	var merges []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := w.resolve(pair[0])
		if key == nil {
			return
		}
		at := Value{Key: key.Value, File: w.file, Line: key.Line}
		field, known := s.fields[key.Value]
		switch {
		case key.Tag == "!!merge" && pair[1].Kind == yaml.SequenceNode:
			merges = append(merges, pair[1].Content...)
		case key.Tag == "!!merge":
			merges = append(merges, pair[1])
		case strings.HasPrefix(key.Value, "x-"): // a place for anchors and notes
		case !known:
			w.unknown(section, at, pair[1], s, secret)
		case lines[key.Value] > 0:
			w.Errorf(at, "is already set on line %d: keep one of the two", lines[key.Value])
		default:
			lines[key.Value] = key.Line
			if section[key.Value] == nil {
				section[key.Value] = w.node(pair[1], field.Type, field.Tag, at, secret || field.Tag.Get("secret") != "")
			}
		}
	}
	for _, merge := range merges {
		switch other := w.resolve(merge); {
		case other == nil:
		case depth == maxMergeDepth:
			w.refuse(merge.Line)
		case other.Kind != yaml.MappingNode:
			w.Errorf(Value{Key: "<<", File: w.file, Line: merge.Line}, "can merge only settings, as in <<: *defaults")
		default:
			w.fill(section, other, s, secret, depth+1)
		}
	}
}
