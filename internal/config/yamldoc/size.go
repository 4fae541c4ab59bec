package yamldoc

import (
	"regexp"
	"strconv"
	"strings"
)

var sizePattern = regexp.MustCompile(`^(\d[\d_]*(?:\.\d+)?) ?(?:([kmgt])(ib|i|b)?|b)?$`)

// Size reads a number of bytes, from least up: 4096, 500kB, 1.5GiB. A letter alone
// counts in 1,024s, as in nginx's 10m. It returns 0 for a value that is not set.
func (r *Report) Size(v Value, least int64) int64 {
	if !v.Usable() {
		return 0
	}
	parts := sizePattern.FindStringSubmatch(strings.ToLower(v.Text))
	if parts == nil {
		r.Errorf(v, "%q is not a size: write one such as 500kB, 10MB or 2GiB", v.Text)
		return 0
	}
	size, _ := strconv.ParseFloat(strings.ReplaceAll(parts[1], "_", ""), 64) // too large a number is infinite
	step := 1024.0
	if parts[3] == "b" {
		step = 1000
	}
	for range strings.Index(" kmgt", parts[2]) {
		size *= step
	}
	if size < float64(least) || size > 1<<60 {
		r.Errorf(v, "%q is out of range: use at least %d bytes, or leave the setting out", v.Text, least)
		return 0
	}
	return int64(size)
}
