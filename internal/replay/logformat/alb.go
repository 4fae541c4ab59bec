package logformat

import (
	"cmp"
	"slices"
	"time"
)

// These are the positions of fields in the log of an AWS Application Load Balancer.
const (
	albEnd         = 1
	albClient      = 3
	albBackendTime = 6
	albStatus      = 8
	albSentBytes   = 11
	albRequest     = 12
	albUserAgent   = 13
	albArrival     = 21
)

var albTypes = []string{"http", "https", "h2", "grpcs", "ws", "wss"}

func isALB(line string) bool {
	kind, rest := cutField(line)
	return slices.Contains(albTypes, kind) && startsWithISOTime(rest)
}

func (p *Parser) parseALB(line string, r *Request) error {
	var fields [albArrival + 1]string
	for i := range fields {
		fields[i], line, _ = cutValue(line)
	}
	if fields[albRequest] == "" {
		return errRequest
	}
	r.setRequestLine(fields[albRequest])
	r.addHeader("User-Agent", fields[albUserAgent])
	r.setBytes(fields[albSentBytes])
	r.Duration = parseDuration(fields[albBackendTime], time.Second)
	err := p.times.set(r, fields[albArrival])
	if err != nil { // logs from before 2018 lack that field
		err = p.times.set(r, fields[albEnd])
		r.endedAfter(r.Duration)
	}
	return cmp.Or(r.setClientAndPort(fields[albClient]), err, r.setStatus(fields[albStatus]))
}
