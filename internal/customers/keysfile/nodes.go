package keysfile

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"sluice/internal/customers"
)

// findField returns a mapping's key of that name and its value, or nil.
func findField(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if mapping.Kind == yaml.MappingNode && pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

// setField gives a mapping's field a value, or removes the field if that is nil.
func setField(mapping *yaml.Node, name string, to *yaml.Node) {
	key, old := findField(mapping, name)
	switch i := slices.Index(mapping.Content, key); {
	case key != nil && to != nil:
		to.LineComment, mapping.Content[i+1] = old.LineComment, to
	case key != nil:
		mapping.Content = slices.Delete(mapping.Content, i, i+2)
	case to != nil:
		mapping.Content = append(mapping.Content, plainNode(name), to)
	}
}

// forRewriting prepares an entry's node to be written again. The comments on lines of
// their own stay in the text, so the node must not repeat them.
func forRewriting(n *yaml.Node) *yaml.Node {
	n.HeadComment, n.FootComment = "", ""
	if n.Tag == "!!merge" {
		n.Tag = "" // or the library spells the tag out
	}
	for _, child := range n.Content {
		forRewriting(child)
	}
	return n
}

// The functions below return nil for a value that is not set.

func plainNode(text string) *yaml.Node {
	if text == "" {
		return nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: text}
}

// textNode stays text, whatever it could mean in YAML or as a variable.
func textNode(text string) *yaml.Node {
	if text == "" {
		return nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ReplaceAll(text, "${", "$${")}
}

func numberNode(n *int64) *yaml.Node {
	if n == nil {
		return nil
	}
	return plainNode(strconv.FormatInt(*n, 10))
}

func expiryNode(t time.Time) *yaml.Node {
	if t.IsZero() {
		return nil
	}
	return plainNode(strings.TrimSuffix(t.UTC().Format(time.RFC3339Nano), "T00:00:00Z"))
}

func sizesNode(sizes customers.Sizes) *yaml.Node {
	if len(sizes) == 0 {
		return nil
	}
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, s := range sizes {
		n := newEntry("name", s.Name)
		setField(n, "rate", textNode(s.Rate))
		setField(n, "burst", numberNode(s.Burst))
		setField(n, "initial", numberNode(s.Initial))
		setField(n, "max_wait", textNode(s.MaxWait))
		setField(n, "max", numberNode(s.Max))
		list.Content = append(list.Content, n)
	}
	return list
}

// newEntry returns a mapping on one line, with its first field.
func newEntry(name, text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	setField(n, name, textNode(text))
	return n
}
