package replay

import (
	"strings"

	"sluice/internal/replay/accesslog"
	"sluice/internal/replay/logformat"
	"sluice/proxy/cost"
	"sluice/proxy/policy"
)

// costParts say what a cost_from is the sum of.
type costParts struct {
	bytes, time bool
	response    bool // a header or the body, which no log holds
}

func costPartsOf(source cost.Source) (parts costParts) {
	if source == nil {
		return parts
	}
	for part := range strings.SplitSeq(source.String(), " + ") {
		switch part {
		case "bytes":
			parts.bytes = true
		case "time":
			parts.time = true
		default:
			parts.response = true
		}
	}
	return parts
}

// measure gives a charge with cost_from its real cost, if the line tells it: by the
// response's size and duration, or else by what Sluice charged to a limit of that name.
func (parts costParts) measure(c *policy.Charge, in *accesslog.Entry) {
	if parts.response || parts.bytes && in.Bytes == logformat.Unknown || parts.time && in.Duration == logformat.Unknown {
		c.MeasuredCost, c.Measured = in.UnitsOf(c.Rule.Name)
		c.MeasuredCost = min(c.MeasuredCost, cost.Max)
		return
	}
	c.MeasuredCost, c.Measured = c.Rule.CostFrom.Meter(nil).Finish(cost.End{BodySize: max(0, in.Bytes), Duration: max(0, in.Duration)})
}
