package condition

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"sluice/proxy/request"
)

type fromAgent text

// ParseUserAgent reads the field user_agent.
func ParseUserAgent(part string) (Condition, error) {
	switch {
	case part == "":
		return nil, errors.New(`is empty, which every User-Agent contains: for requests without one, write unless: {header: User-Agent}`)
	case strings.Contains(part, "*"):
		return nil, fmt.Errorf("%q has a *, which would match only itself: write just the text to look for, such as GPTBot", part)
	}
	return fromAgent(textOf(part)), nil
}

func (c fromAgent) Test(s *Subject) Result {
	r := readings{present: s.request.Header["User-Agent"] != nil}
	for _, agent := range s.agents.get(s, appendAgents) {
		contains := strings.Contains(agent, c.folded)
		r.matched, r.unmatched = r.matched || contains, r.unmatched || !contains
	}
	return r.result()
}

func (c fromAgent) String() string { return "user_agent " + strconv.Quote(c.exact) }

func (fromAgent) place() request.Place { return header("User-Agent") }

func appendAgents(agents []string, s *Subject) []string {
	s.headerLines("User-Agent", func(line string, _ bool) { agents = append(agents, fold(line)) })
	return agents
}
