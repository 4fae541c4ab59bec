package policy

import (
	"fmt"
	"strconv"

	"sluice/limit"
)

// Labels are the texts by which responses describe a limit.
type Labels struct {
	Name     string // in quotes, for a header and for JSON alike
	Policy   string // its item of RateLimit-Policy
	Capacity string
}

// Labels returns the rule's labels, with the units that were granted to the client.
func (c *Charge) Labels() *Labels {
	if c.State.Granted == 0 {
		return &c.Rule.Labels
	}
	return new(labelsOf(c.Limit, c.State.Granted))
}

func labelsOf(l *limit.Limit, granted int64) Labels {
	spec := l.Spec()
	labels := Labels{Name: quoteName(spec.Name), Capacity: strconv.FormatInt(l.Capacity()+granted, 10)}
	if spec.Algorithm == limit.Concurrency {
		labels.Policy = fmt.Sprintf(`%s;q=%d;qu="concurrent-requests"`, labels.Name, spec.Max)
	} else {
		count, seconds := spec.Rate.Whole()
		labels.Policy = fmt.Sprintf("%s;q=%d;w=%d", labels.Name, count+granted, seconds)
	}
	return labels
}

// quoteName percent-encodes what a structured header's string cannot hold plainly.
func quoteName(name string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted = fmt.Appendf(quoted, "%%%02X", c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}
