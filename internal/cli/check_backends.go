package cli

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"sluice/proxy/backend"
)

func printBackends(out columns, backends []backend.Config) {
	named := slices.DeleteFunc(slices.Clone(backends), func(b backend.Config) bool { return b.Name == describeBackend(b) })
	if len(named) == 0 {
		return
	}
	out.row("BACKEND", "IS")
	for _, b := range named {
		out.row(b.Name, describeBackend(b))
	}
	out.row()
}

func describeBackend(b backend.Config) string {
	if b.Demo {
		return "the built-in demo backend"
	}
	text := listed(b.URLs, ", ", (*url.URL).Redacted)
	if b.MaxInFlight > 0 {
		text += fmt.Sprintf("; %d at a time, and %d more may wait up to %s", b.MaxInFlight, b.QueueSize, b.QueueTimeout)
	}
	if b.TLS.Fingerprint != "" {
		text += "; only its pinned certificate is accepted"
	}
	if len(b.Upgrades) > 0 {
		text += "; also tunnels " + strings.Join(b.Upgrades, ", ")
	}
	if b.Challenge {
		text += "; when it is busy, pages get the challenge"
	}
	return text
}
