package logformat

// pieces joins the lines that a container runtime has split. Standard output
// and standard error share a file, so each has a line of its own under way.
type pieces struct{ stdout, stderr []byte }

// add returns the whole line when text is its last piece, and ErrNoRequest until then.
func (p *pieces) add(stream, text string, partial bool) (string, error) {
	line := &p.stdout
	if stream == "stderr" {
		line = &p.stderr
	}
	if !partial && len(*line) == 0 {
		return text, nil
	}
	*line = append(*line, text[:min(len(text), MaxLine-len(*line))]...)
	if partial {
		return "", ErrNoRequest
	}
	whole := string(*line)
	if *line = (*line)[:0]; len(whole) == MaxLine {
		return "", ErrTooLong
	}
	return whole, nil
}

// Unfinished returns the start of a split line whose last piece has not come, if there is one.
func (p *Parser) Unfinished() string { return string(p.pieces.stdout) + string(p.pieces.stderr) }
