package config

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A tree is a section in the form that viper takes. It holds values, trees and
// slices of either.
type tree = map[string]any

const (
	aliasAllowance = 500_000 // how many nodes aliases may add to a document
	maxMergeDepth  = 16
)

var (
	valueType   = reflect.TypeFor[value]()
	sizeType    = reflect.TypeFor[sizeSettings]()
	keyFileType = reflect.TypeFor[keyFileSettings]()
	limitType   = reflect.TypeFor[limitSettings]()
)

// A walker checks a YAML document against the shape of a settings struct.
type walker struct {
	*report
	file       string
	mayBeUnset []string
	budget     int // steps left; negative once the document has been refused
	root       reflect.Type
	shapes     map[reflect.Type]*shape
}

// walk returns a file's settings in the shape of T, or nil if nothing can be
// made of it. The example is what an empty file is told to start with.
func walk[T any](r *report, doc document, secret bool, example string) tree {
	switch {
	case doc.broken:
		return nil
	case doc.node == nil:
		r.fault(value{file: doc.file}, "the file is empty: start with %s", example)
		return nil
	case doc.node.Content[0].Kind != yaml.MappingNode:
		r.fault(value{file: doc.file, line: doc.node.Content[0].Line}, "this is not a set of settings: start with %s", example)
		return nil
	}
	w := walker{report: r, file: doc.file, mayBeUnset: doc.mayBeUnset, root: reflect.TypeFor[T](), budget: doc.budget, shapes: map[reflect.Type]*shape{}}
	root := w.section(doc.node.Content[0], w.root, value{file: doc.file}, secret)
	if w.budget < 0 {
		return nil
	}
	return root
}

// resolve follows an alias and pays for the step. It returns nil once the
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
	w.budget, w.faults = -1, notes{}
	w.fault(value{file: w.file, line: line}, "aliases and merges expand too far here: nest fewer of them")
}

// node converts the YAML under a key to the type t. It returns nil for nothing.
func (w *walker) node(n *yaml.Node, t reflect.Type, at value, secret bool) any {
	n = w.resolve(n)
	switch {
	case n == nil:
		return nil
	case n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str":
		w.fault(at, "YAML tags are not supported: put a value that starts with ! in quotes")
	case t.Kind() == reflect.Slice:
		return w.list(n, t, at, secret)
	case t == valueType && isNull(n):
		w.fault(at, "has no value: give it one, or remove it")
	case t == valueType && n.Kind == yaml.ScalarNode:
		return w.scalar(n, at)
	case t == valueType && n.Kind == yaml.MappingNode && at.key == "limits":
		w.fault(at, "takes only names here: define the limit under limits at the top level, and list its name")
	case t == valueType && n.Kind == yaml.MappingNode:
		w.fault(at, "takes plain text here: put it in quotes, or remove the space after its colon")
	case t == valueType:
		w.fault(at, "takes one value, not a list")
	case n.Kind == yaml.MappingNode || isNull(n):
		return w.section(n, t, at, secret)
	case t == sizeType && n.Kind == yaml.ScalarNode:
		return tree{atKey: at, "name": w.scalar(n, at)}
	default:
		w.fault(at, "takes settings here, as in {%s: ...}", w.shape(t).keys[0])
	}
	return spoiled(t, at)
}

// list also takes one plain value in place of a list of one.
func (w *walker) list(n *yaml.Node, t reflect.Type, at value, secret bool) any {
	items := n.Content
	named := t.Elem() == valueType || t.Elem() == sizeType // an item may be a word alone
	switch {
	case isNull(n):
	case n.Kind == yaml.SequenceNode:
	case named && n.Kind == yaml.ScalarNode && strings.Contains(n.Value, ","):
		w.fault(at, "several values go in brackets: write %s: [A, B]", at.key)
		return spoiled(t, at)
	case t.Elem() == valueType || named && n.Kind == yaml.ScalarNode:
		items = []*yaml.Node{n}
	default:
		w.fault(at, `takes a list: start each entry with "- ", as in - {%s: ...}`, w.shape(t.Elem()).keys[0])
		return spoiled(t, at)
	}
	list := make([]any, 0, len(items))
	for _, item := range items {
		at.line = item.Line
		list = append(list, w.node(item, t.Elem(), at, secret))
	}
	return list
}

// spoiled stands in for a setting whose fault has been reported.
func spoiled(t reflect.Type, at value) any {
	at.spoiled = true
	switch {
	case t == valueType:
		return at
	case t.Kind() == reflect.Slice:
		return []any{spoiled(t.Elem(), at)}
	}
	return tree{atKey: at}
}

func (w *walker) section(n *yaml.Node, t reflect.Type, at value, secret bool) tree {
	section := tree{atKey: at}
	w.fill(section, n, w.shape(t), secret, 0)
	return section
}

// fill adds a mapping's keys to section, then those of the mappings that it
// merges. As in YAML, the first to set a key wins.
func (w *walker) fill(section tree, n *yaml.Node, s *shape, secret bool, depth int) {
	var merges []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := w.resolve(pair[0])
		if key == nil {
			return
		}
		at := value{key: key.Value, file: w.file, line: key.Line}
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
			w.fault(at, "is already set on line %d: keep one of the two", lines[key.Value])
		default:
			lines[key.Value] = key.Line
			if section[key.Value] == nil {
				section[key.Value] = w.node(pair[1], field.Type, at, secret || field.Tag.Get("secret") != "")
			}
		}
	}
	for _, merge := range merges {
		switch other := w.resolve(merge); {
		case other == nil:
		case depth == maxMergeDepth:
			w.refuse(merge.Line)
		case other.Kind != yaml.MappingNode:
			w.fault(value{key: "<<", file: w.file, line: merge.Line}, "can merge only settings, as in <<: *defaults")
		default:
			w.fill(section, other, s, secret, depth+1)
		}
	}
}
