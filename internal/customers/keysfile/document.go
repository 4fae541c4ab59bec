package keysfile

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
)

// A document is a keys file as lines of text, edited so that all but the changed
// entries stay as they were written. Edits keep the lines' numbers: one line's
// place may come to hold several, or none.
type document struct {
	*contents
	report  yamldoc.Report // errors within entries, which do not stop an edit
	lines   []string       // each with its line end
	newline string
	blank   bool // the file is missing, or has nothing but comments
	lists   map[string]*list
}

// A list is where the entries of keys or customers stand among the lines.
type list struct {
	nodes  []*yaml.Node
	bounds []int  // the index of the line with each entry's dash, and last that of the line after the list
	indent string // of the dashes
	absent bool   // the file lacks the list
	added  []string
}

// mayBeUnset returns the settings whose variables a command may lack, though the
// server has them. A variable in an id must be set, or a revocation could miss that key.
func (f File) mayBeUnset() []string {
	if f.needsVariables {
		return nil
	}
	return []string{"plan", "sha256", "key", "expires"}
}

// open reads a file's text for an edit. An empty text has no customers.
func (f File) open(text string) (*document, error) {
	d := &document{newline: newlineOf(text)}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += d.newline
	}
	doc := yamldoc.Parse(&d.report, f.Path, text)
	if doc.Broken {
		return nil, d.errors()
	}
	d.blank = doc.Node == nil
	block, err := d.withBlockLists(doc.Node, text)
	if err != nil {
		return nil, err
	}
	if block != text {
		text, doc = block, yamldoc.Parse(&d.report, f.Path, block)
	}
	all, listed := readEntries(&d.report, doc, f.mayBeUnset())
	if !listed || all.anyEntry(func(e entry) bool { return e.invalid }) {
		return nil, d.errors()
	}
	d.contents, d.lines = f.gather(&d.report, all), slices.Collect(strings.Lines(text))
	checkSizings(&d.report, d.sizings(), f.Plans)
	root := doc.Node.Content[0]
	d.lists = map[string]*list{keysList: d.findList(root, keysList), customersList: d.findList(root, customersList)}
	if len(d.lists[keysList].nodes) != len(d.keyEntries) || len(d.lists[customersList].nodes) != len(d.customerEntries) {
		return nil, f.cannotEdit()
	}
	return d, nil
}

func newlineOf(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// errors returns the file's errors, or nil.
func (d *document) errors() error {
	if err := d.report.Err(); err != nil {
		return customers.Errorf(customers.ErrConflict, "%w", err)
	}
	return nil
}

func (f File) cannotEdit() error {
	return customers.Errorf(customers.ErrConflict, "%s: the change would disturb other entries, as it can with anchors: edit the file by hand", f.Path)
}

// withBlockLists gives a file without settings its list, and writes a list in
// brackets (keys: [], or JSON) again with dashes.
func (d *document) withBlockLists(doc *yaml.Node, text string) (string, error) {
	if doc == nil {
		return text + keysList + ":" + d.newline, nil
	}
	root, changed := doc.Content[0], false
	for _, name := range []string{keysList, customersList} {
		key, list := findField(root, name)
		if list == nil || list.Kind != yaml.SequenceNode || list.Style&yaml.FlowStyle == 0 {
			continue
		}
		root.Style, list.Style, key.Style, changed = 0, 0, 0, true
		key.LineComment, list.LineComment = cmp.Or(key.LineComment, list.LineComment), ""
		if len(list.Content) == 0 {
			list.Kind, list.Tag = yaml.ScalarNode, "!!null"
		}
	}
	if !changed {
		return text, nil
	}
	return d.encode(doc)
}

func (d *document) encode(n *yaml.Node) (string, error) {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(n)
	return strings.ReplaceAll(out.String(), "\n", d.newline), err
}

func (d *document) findList(root *yaml.Node, name string) *list {
	key, items := findField(root, name)
	l := &list{indent: "  ", absent: key == nil}
	last := root.Content[len(root.Content)-2].Line - 1 // a new list goes after the file's last setting
	if key != nil {
		l.nodes, last = items.Content, key.Line-1
	}
	for _, node := range l.nodes {
		last = min(node.Line, len(d.lines)) - 1
		for last > 0 && !strings.HasPrefix(strings.TrimSpace(d.lines[last]), "-") {
			last--
		}
		l.bounds = append(l.bounds, last)
	}
	if len(l.nodes) > 0 {
		l.indent, _, _ = strings.Cut(d.lines[l.bounds[0]], "-")
	}
	l.bounds = append(l.bounds, d.nextSetting(last+1))
	return l
}

// nextSetting returns the index of the first line from there on that belongs to the file again, not to a list.
func (d *document) nextSetting(from int) int {
	for i := from; i < len(d.lines); i++ {
		if line := d.lines[i]; !yamldoc.IsComment(line) && line[0] != ' ' && (line[0] != '-' || strings.HasPrefix(line, "---")) {
			// Comments at the margin, just before a setting, belong to that.
			for i > from && (strings.HasPrefix(d.lines[i-1], "#") || strings.TrimSpace(d.lines[i-1]) == "") {
				i--
			}
			return i
		}
	}
	return len(d.lines)
}

// remove takes out an entry. Comments on lines of their own stay.
func (d *document) remove(l *list, entry int) {
	for n := l.bounds[entry]; n < l.bounds[entry+1]; n++ {
		if !yamldoc.IsComment(d.lines[n]) {
			d.lines[n] = ""
		}
	}
}

// write puts a node in place of an entry or, with entry -1, at the list's end.
func (d *document) write(l *list, entry int, node *yaml.Node) error {
	text, err := d.encode(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}})
	var indented strings.Builder
	for line := range strings.Lines(text) {
		indented.WriteString(l.indent + line)
	}
	if entry < 0 {
		l.added = append(l.added, indented.String())
	} else {
		d.remove(l, entry)
		d.lines[l.bounds[entry]] = indented.String()
	}
	return err
}

// text returns the file with its edits.
func (d *document) text() string {
	lines := append(slices.Clone(d.lines), "")
	for _, absent := range []bool{true, false} { // where both go before one line, a new list comes second
		for _, name := range []string{customersList, keysList} {
			if l := d.lists[name]; l.absent == absent && len(l.added) > 0 {
				end, added := l.bounds[len(l.bounds)-1], strings.Join(l.added, "")
				if absent {
					added = name + ":" + d.newline + added
				}
				lines[end] = added + lines[end]
			}
		}
	}
	return strings.Join(lines, "")
}
