package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/proxy"
	"sluice/proxy/backend"
	"sluice/proxy/identity"
	"sluice/proxy/identity/token"
	"sluice/proxy/policy"
	"sluice/proxy/request"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"
)

func newExplainCommand(o *options) *cobra.Command {
	var ip, body string
	var pass bool
	var headers []string
	cmd := &cobra.Command{
		Use:   "explain METHOD URL",
		Short: "Show the route, client and limits that a request meets",
		Long:  "Explain matches a request as the server would. It does not send it, and spends nothing.",
		Example: `  sluice explain POST /login --ip 203.0.113.7
  sluice explain GET https://api.example.com/v1/reports -H "X-API-Key: $KEY"`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			req, err := parseRequest(args[0], args[1], ip, headers)
			if err != nil {
				return err
			}
			cfg, err := o.loadWithCustomers(cmd.Context(), req)
			if err != nil {
				return err
			}
			var m policy.Match
			req.SetBody(body)
			table := cfg.Proxy.Table
			client := table.Addresses().Identify(req)
			if pass {
				client.Pass = identity.Pass{Name: identity.PassPrefix + "ID", Network: client.Network()}
			}
			table.MatchFrom(client, req, &m)
			out := newColumns(cmd.OutOrStdout())
			printMatch(out, req, &m)
			printTurn(out, &cfg.Proxy, &m)
			printCharges(out, &m)
			return out.Flush()
		},
	}
	cmd.Flags().StringVar(&ip, "ip", "192.0.2.1", "the `address` that the connection comes from")
	cmd.Flags().StringArrayVarP(&headers, "header", "H", nil, "a request header, as `'Name: value'`; may be repeated")
	cmd.Flags().StringVarP(&body, "data", "d", "", "the request's `body`: a form, unless -H gives another Content-Type")
	cmd.Flags().BoolVar(&pass, "pass", false, "act as if the client had solved the challenge")
	return cmd
}

// urlParts splits a URL into host and target without respelling the target.
var urlParts = regexp.MustCompile(`(?s)^(?:(?i:https?)://)?(?:[^/?#]*@)?([^/?#]*)/?([^#]*)`)

// parseRequest quotes neither the URL nor a header in an error, as they may hold a key.
func parseRequest(method, rawURL, ip string, headers []string) (*request.Request, error) {
	if !httpguts.ValidHeaderFieldName(method) {
		return nil, errors.New("the method comes first, as in: sluice explain GET /path")
	}
	peer, err := netip.ParseAddr(ip)
	if err != nil {
		return nil, fmt.Errorf("--ip %q is not an address such as 203.0.113.7 or 2001:db8::1", ip)
	}
	parts := urlParts.FindStringSubmatch(rawURL)
	host, target := parts[1], "/"+parts[2]
	if _, err := url.ParseRequestURI(target); err != nil {
		return nil, fmt.Errorf("the URL is malformed, so the answer is 400: %w", errors.Unwrap(err))
	}
	header := http.Header{}
	for i, line := range headers {
		name, value, found := strings.Cut(line, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("header %d is not of the form -H 'Name: value'", i+1)
		}
		header.Add(name, strings.TrimSpace(value))
	}
	return &request.Request{
		Method: strings.ToUpper(method), Host: cmp.Or(header.Get("Host"), host), Target: target,
		Header: header, Peer: peer, Time: time.Now(),
	}, nil
}

var verdictWords = map[policy.Verdict]string{
	policy.Forward:     "forwarded, if its limits admit it",
	policy.NoRoute:     "404: no route matches",
	policy.BadPath:     "400: the path has a .. segment, or cannot be read",
	policy.Blocked:     "403: the client is in clients.block",
	policy.NeedsKey:    "401: a valid API key is required",
	policy.Suspended:   "403: the customer is suspended",
	policy.Unavailable: "503: the config lacks the customer's plan",
	policy.Usage:       "answered with the key's usage, if its limits admit it",
}

func printMatch(out columns, req *request.Request, m *policy.Match) {
	out.row("Result:", verdictWords[m.Verdict])
	if m.Route != nil {
		out.row("Route:", m.Route.Name+" ("+m.Route.Pattern()+")")
		out.row("Backend:", m.Route.Backend)
	}
	client := string(m.Client.Address)
	if m.Client.Addr != identity.PlainAddr(req.Peer) {
		client += ", behind the trusted proxy " + req.Peer.String()
	}
	if m.Exempt {
		client += ", exempt from all limits"
	}
	out.row("Client:", client)
	if asn := m.Client.ASN(); asn != 0 {
		out.row("ASN:", asn.String())
	}
	if country := m.Client.Country(); country != "" {
		out.row("Country:", country)
	}
	if m.Token != token.None {
		out.row("JWT:", m.Token.Describe())
	}
	if m.Client.KeyID != "" {
		out.row("API key:", string(m.Client.KeyID))
	}
	if m.Plan != "" {
		out.row("Plan:", m.Plan)
	}
}

// printTurn says where the request stands in its backend's queue, if that has one.
func printTurn(out columns, c *proxy.Config, m *policy.Match) {
	i := slices.IndexFunc(c.Backends, func(b backend.Config) bool { return m.Verdict == policy.Forward && b.Name == m.Route.Backend })
	if i < 0 || c.Backends[i].MaxInFlight == 0 {
		return
	}
	turn := "takes turns in the network " + m.Client.Network().String()
	if m.Client.KeyID != "" {
		turn = "its key takes turns as a network of its own"
	}
	if c.Table.HasPriority(m) {
		turn += ", with priority"
	} else if c.Backends[i].Challenge {
		turn += "; while the backend is busy, a page gets the challenge"
	}
	out.row("Queue:", turn)
}

func printCharges(out columns, m *policy.Match) {
	if len(m.Charges) == 0 {
		out.row("Limits:", "none")
		return
	}
	out.row()
	out.row("LIMIT", "BUCKET", "COST", "ALLOWS")
	for _, charge := range m.Charges {
		bucket := cmp.Or(charge.Client, "everyone")
		if charge.Scope != "" {
			bucket += " on " + charge.Scope
		}
		out.row(charge.Limit.Name(), bucket, strconv.FormatInt(charge.Cost, 10), charge.Rule.Describe())
	}
}
