package replay

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// number writes a count with commas between the thousands.
func number(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return number(n) + " " + noun + "s"
}

// about is the mark of an estimate.
func about(estimated bool) string {
	if estimated {
		return "about "
	}
	return ""
}

// percent never rounds a part to nothing or to the whole.
func percent(part, whole int64) string {
	share := 100 * float64(part) / float64(whole)
	switch {
	case part == 0:
		return "0%"
	case part == whole:
		return "100%"
	case share < 0.1:
		return "<0.1%"
	case share > 99.9:
		return ">99.9%"
	}
	return fmt.Sprintf("%.1f%%", share)
}

// span writes the width of a timeline's slot.
func span(seconds int64) string {
	switch {
	case seconds%(24*3600) == 0:
		return plural(seconds/(24*3600), "day")
	case seconds%3600 == 0:
		return plural(seconds/3600, "hour")
	case seconds%60 == 0:
		return plural(seconds/60, "minute")
	}
	return plural(seconds, "second")
}

func stamp(t time.Time) string { return t.Format(time.DateTime) }

// title names a limit at one of its sizes.
func title(name, plan string) string {
	if plan == "" {
		return name
	}
	return name + " (plan " + plan + ")"
}

// sparkline draws counts as bars, the highest at full height and zero as a dot.
func sparkline(counts []int64, highest int64) string {
	bars := []rune("·▁▂▃▄▅▆▇█")
	line := make([]rune, len(counts))
	for i, n := range counts {
		line[i] = bars[(n*int64(len(bars)-1)+highest-1)/highest]
	}
	return string(line)
}

// wrap breaks text into lines of at most width, and starts all but the first with indent.
func wrap(text string, width int, indent string) string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n"+indent)
}
