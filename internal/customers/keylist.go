package customers

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/identity"
)

// A keyList is a keys file as lines of text, edited so that all that is not
// added or removed stays as it was written.
type keyList struct {
	report  yamldoc.Report // errors within entries, which do not stop an edit
	file    string
	lines   []string // each with its line end
	newline string
	entries []keySettings
	starts  []int // for each entry, the index of the line with its dash
	end     int   // the index of the line after the list's last
}

func openKeyList(file, text string) (*keyList, error) {
	l := &keyList{file: file, newline: "\n"}
	if strings.Contains(text, "\r\n") {
		l.newline = "\r\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += l.newline
	}
	doc := yamldoc.Parse(&l.report, file, text)
	if doc.Broken {
		return nil, l.report.Err()
	}
	block, err := l.asBlockList(doc.Node, text)
	if err != nil {
		return nil, err
	}
	if block != text {
		text, doc = block, yamldoc.Parse(&l.report, file, block)
	}
	l.lines = slices.Collect(strings.Lines(text))
	var listed bool
	if l.entries, listed = readForCommand(&l.report, doc); !listed {
		return nil, l.report.Err()
	}
	for i := range l.entries {
		at := l.entries[i].At
		if at.Invalid {
			return nil, l.report.Err()
		}
		start := min(at.Line, len(l.lines)) - 1
		for start > 0 && !strings.HasPrefix(strings.TrimSpace(l.lines[start]), "-") {
			start--
		}
		l.starts = append(l.starts, start)
	}
	l.end = l.findEnd()
	return l, nil
}

// asBlockList gives a file without settings its list, and writes a list in
// brackets (keys: [], or JSON) again with dashes.
func (l *keyList) asBlockList(doc *yaml.Node, text string) (string, error) {
	if doc == nil {
		return text + "keys:" + l.newline, nil
	}
	root := doc.Content[0]
	for pair := range slices.Chunk(root.Content, 2) {
		if root.Kind != yaml.MappingNode || pair[0].Value != "keys" || pair[1].Style&yaml.FlowStyle == 0 || pair[1].Kind != yaml.SequenceNode {
			continue
		}
		key, list := pair[0], pair[1]
		root.Style, list.Style, key.Style = 0, 0, 0
		key.LineComment, list.LineComment = cmp.Or(key.LineComment, list.LineComment), ""
		if len(list.Content) == 0 {
			list.Kind, list.Tag = yaml.ScalarNode, "!!null"
		}
		return l.encode(doc)
	}
	return text, nil
}

func (l *keyList) encode(n *yaml.Node) (string, error) {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(n)
	return strings.ReplaceAll(out.String(), "\n", l.newline), err
}

// findEnd looks for the first line that belongs to the file again, not to the list.
func (l *keyList) findEnd() int {
	last := slices.IndexFunc(l.lines, func(line string) bool { return strings.HasPrefix(line, "keys:") })
	if len(l.entries) > 0 {
		last = l.starts[len(l.starts)-1]
	}
	for i := last + 1; i < len(l.lines); i++ {
		if line := l.lines[i]; !yamldoc.IsComment(line) && line[0] != ' ' {
			return i
		}
	}
	return len(l.lines)
}

func (l *keyList) ids() []string {
	ids := make([]string, len(l.entries))
	for i := range l.entries {
		ids[i] = l.entries[i].ID.Text
	}
	return ids
}

// add returns the text with one more entry.
func (l *keyList) add(key identity.Key) (string, error) {
	entry := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	set := func(name, text, tag string) {
		entry.Content = append(entry.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name},
			&yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: strings.ReplaceAll(text, "${", "$${")})
	}
	set("id", key.ID, "!!str")
	if key.Plan != "" {
		set("plan", key.Plan, "!!str")
	}
	set("sha256", hex.EncodeToString(key.SHA256[:]), "!!str")
	if !key.Expires.IsZero() {
		set("expires", strings.TrimSuffix(key.Expires.UTC().Format(time.RFC3339), "T00:00:00Z"), "")
	}
	line, err := l.encode(entry)
	if err != nil {
		return "", err
	}
	indent := "  "
	if len(l.starts) > 0 {
		indent, _, _ = strings.Cut(l.lines[l.starts[0]], "-")
	}
	return l.verified(slices.Insert(l.lines, l.end, indent+"- "+line), append(l.ids(), key.ID))
}

// remove returns the text without an id's entries, and their number. Comments
// on lines of their own stay.
func (l *keyList) remove(id string) (string, int, error) {
	ids, bounds := l.ids(), append(slices.Clone(l.starts), l.end)
	for i := range ids {
		for n := bounds[i]; ids[i] == id && n < bounds[i+1]; n++ {
			if !yamldoc.IsComment(l.lines[n]) {
				l.lines[n] = ""
			}
		}
	}
	kept := slices.DeleteFunc(ids, func(other string) bool { return other == id })
	text, err := l.verified(l.lines, kept)
	return text, len(bounds) - 1 - len(kept), err
}

// verified joins the lines, if they read back as the wanted entries. The
// entries and the report are then those of the new text.
func (l *keyList) verified(lines, want []string) (string, error) {
	text := strings.Join(lines, "")
	if len(text) > MaxFileSize {
		return "", fmt.Errorf("%s: the file would pass its limit of %d MiB: revoke the keys that are no longer used", l.file, MaxFileSize>>20)
	}
	l.report = yamldoc.Report{}
	var ok bool
	if l.entries, ok = readForCommand(&l.report, yamldoc.Parse(&l.report, l.file, text)); !ok || !slices.Equal(l.ids(), want) {
		return "", fmt.Errorf("%s: the change would disturb other entries, as it can with anchors: edit the file by hand", l.file)
	}
	return text, nil
}
