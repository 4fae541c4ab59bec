package keysfile

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"go.yaml.in/yaml/v3"

	"sluice/internal/config/yamldoc"
)

// The YAML library needs some forty times a text's size in memory. So it gets a file in
// pieces, and on a reload only those that have changed. Pieces report no errors: at
// any doubt, the file is parsed whole.

const (
	entriesPerPiece = 256 // on average
	// endMark is an item that is put after a piece, where the next piece's first entry
	// stands. If the library finds it in one of the two lists, the cut is between entries.
	endMark = "end-of-piece"
)

// A piece is a part of a file, as parsed.
type piece struct {
	entries             // with lines that count from the piece's heading
	settings   []string // the top-level keys in the piece itself
	inBrackets bool     // one of these is a list in brackets
	lines      int
	lastList   string // the list that goes on in the next piece
}

// knownPieces are pieces by the hash of all that they were parsed from.
type knownPieces map[[sha256.Size]byte]*piece

// A splitFile is a file that could be parsed in pieces.
type splitFile struct {
	texts  []string
	pieces []*piece
	known  knownPieces
}

// splitText cuts a file before lines that look like the start of an entry. The entries'
// own text picks the cuts, so that an edit moves none but its neighbours.
func splitText(text string, entriesEach uint64) (texts []string) {
	var dash string // how the entries of the current list start
	var pieceStart, entryStart, at int
	for line := range strings.Lines(text) {
		switch {
		case dash == "" && strings.HasPrefix(strings.TrimLeft(line, " "), "- "):
			dash, entryStart = dashOf(line), at
		case dash != "" && strings.HasPrefix(line, dash):
			if xxhash.Sum64String(text[entryStart:at])%entriesEach == 0 {
				texts, pieceStart = append(texts, text[pieceStart:at]), at
			}
			entryStart = at
		case line[0] != ' ' && line[0] != '-' && !yamldoc.IsComment(line):
			dash = ""
		}
		at += len(line)
	}
	return append(texts, text[pieceStart:])
}

func dashOf(text string) string { return text[:strings.Index(text, "- ")+2] }

// parsePieces returns nil unless the pieces surely say what the whole file does.
func (f File) parsePieces(texts []string, earlier knownPieces) *splitFile {
	s := &splitFile{texts: texts, known: knownPieces{}}
	var heading string
	var settings []string
	for i, text := range texts {
		end := ""
		if i+1 < len(texts) {
			end = dashOf(texts[i+1]) + endMark
		}
		sum := sha256.Sum256([]byte(f.Path + "\x00" + heading + "\x00" + text + "\x00" + end))
		p := earlier[sum]
		if p == nil {
			p = f.parsePiece(heading+text+end, heading != "", end != "")
		}
		if p == nil || slices.ContainsFunc(p.settings, func(name string) bool { return slices.Contains(settings, name) }) {
			return nil
		}
		s.pieces, s.known[sum] = append(s.pieces, p), p
		heading, settings = p.lastList+":\n", append(settings, p.settings...)
	}
	return s
}

func (f File) parsePiece(source string, hasHeading, hasEndMark bool) *piece {
	r, p := new(yamldoc.Report), new(piece)
	doc := yamldoc.Parse(r, f.Path, source)
	if doc.Node == nil {
		return nil
	}
	root := doc.Node.Content[0]
	if root.Kind != yaml.MappingNode || root.Style != 0 || root.Column != 1 || hasEndMark && !p.removeEndMark(root) {
		return nil
	}
	for pair := range slices.Chunk(root.Content, 2) {
		if pair[0].Tag != "!!str" { // a merge or an alias, which could name a list
			return nil
		}
		p.settings, p.inBrackets = append(p.settings, pair[0].Value), p.inBrackets || pair[1].Style&yaml.FlowStyle != 0
	}
	if hasHeading {
		p.settings, p.lines = p.settings[1:], p.lines-1
	}
	doc.Budget = len(source) // so that together the pieces stay within the file's
	if p.entries, _ = readEntries(r, doc, f.mayBeUnset()); r.ErrorCount() > 0 {
		return nil
	}
	return p
}

// removeEndMark reports whether the mark is the last item of one of the two lists.
func (p *piece) removeEndMark(root *yaml.Node) bool {
	name, list := root.Content[len(root.Content)-2].Value, root.Content[len(root.Content)-1]
	last := len(list.Content) - 1
	if name != keysList && name != customersList || list.Kind != yaml.SequenceNode || last < 0 || list.Content[last].Value != endMark {
		return false
	}
	p.lastList, p.lines, list.Content = name, list.Content[last].Line-1, list.Content[:last]
	return true
}

// entries returns those of all pieces, with their lines in the file.
func (s *splitFile) entries() (all entries) {
	var keys, customers, linesBefore int
	for _, p := range s.pieces {
		keys, customers = keys+len(p.keyEntries), customers+len(p.customerEntries)
	}
	all = entries{make([]keyEntry, 0, keys), make([]customerEntry, 0, customers)}
	for _, p := range s.pieces {
		all.add(p.entries, max(linesBefore-1, 0)) // all but the first have a heading
		linesBefore += p.lines
	}
	return all
}

// read returns a file's customers, and the pieces that its next version may share.
func (f File) read(r *yamldoc.Report, text string, earlier knownPieces) (*contents, knownPieces) {
	if s := f.parsePieces(splitText(text, entriesPerPiece), earlier); s != nil {
		return f.gather(r, s.entries()), s.known
	}
	all, _ := readEntries(r, yamldoc.Parse(r, f.Path, text), f.mayBeUnset())
	return f.gather(r, all), nil
}
