package condition

import (
	"strings"

	"sluice/proxy/request"
	"sluice/proxy/route"
)

type onHost string

// ParseHost reads the field host, which is written as in a route.
func ParseHost(text string) (Condition, error) {
	return onHost(request.HostName(text)), route.CheckHost(text)
}

func (c onHost) Test(s *Subject) Result {
	host := request.HostName(s.request.Host)
	if suffix, wildcard := strings.CutPrefix(string(c), "*"); wildcard {
		return certainly(strings.HasSuffix(host, suffix))
	}
	return certainly(host == string(c))
}

func (c onHost) String() string { return "host " + string(c) }

func (onHost) place() request.Place { return header("Host") }
