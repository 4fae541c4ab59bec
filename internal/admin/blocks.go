package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"sluice/internal/blocks"
	"sluice/internal/config/yamldoc"
	"sluice/proxy/identity"
	"sluice/proxy/request"
)

// A BlockRequest is the optional body of PUT /api/blocks/{cidr}.
type BlockRequest struct {
	For   *string `json:"for,omitzero"`   // a duration; without one the block lasts until it is lifted
	Force bool    `json:"force,omitzero"` // block even a trusted proxy, or every address
	User  string  `json:"user,omitzero"`  // recorded beside the caller's address, and not verified
}

// NetworkStatus is the answer to GET, PUT and DELETE /api/blocks/{cidr}.
type NetworkStatus struct {
	Network            netip.Prefix   `json:"network"`
	Block              *blocks.Block  `json:"block,omitzero"`  // of exactly this network
	Within             []blocks.Block `json:"within,omitzero"` // those of wider networks
	BlockedByConfig    bool           `json:"blocked_by_config"`
	CoversCaller       bool           `json:"covers_caller"`
	CoversTrustedProxy bool           `json:"covers_trusted_proxy"`
	CoversAll          bool           `json:"covers_all"`
	Unsaved            string         `json:"unsaved,omitzero"` // why a change holds only on this instance so far
}

// BlockList is the answer to GET /api/blocks.
type BlockList struct {
	Blocks  []blocks.Block `json:"blocks"`
	Unsaved string         `json:"unsaved,omitzero"` // why these may be the blocks of this instance alone
}

// Block blocks an address or a network.
func (a API) Block(ctx context.Context, network string, r BlockRequest) (NetworkStatus, error) {
	return callJSON[NetworkStatus](ctx, a, apiRequest{method: http.MethodPut, path: []string{"blocks", network}, body: r})
}

// Unblock lifts a block.
func (a API) Unblock(ctx context.Context, network, user string) (NetworkStatus, error) {
	return callJSON[NetworkStatus](ctx, a, apiRequest{method: http.MethodDelete, path: []string{"blocks", network}, body: BlockRequest{User: user}})
}

// Blocks lists the blocks in force.
func (a API) Blocks(ctx context.Context) (BlockList, error) {
	return callJSON[BlockList](ctx, a, apiRequest{method: http.MethodGet, path: []string{"blocks"}})
}

func blockRoutes(o Options) routes {
	h := blockHandlers(o)
	return routes{
		"GET /api/blocks":              answerJSON(http.StatusOK, h.list),
		"GET /api/blocks/{cidr...}":    answerJSON(http.StatusOK, h.show),
		"PUT /api/blocks/{cidr...}":    answerJSON(http.StatusOK, h.block),
		"DELETE /api/blocks/{cidr...}": answerJSON(http.StatusOK, h.unblock),
	}
}

type blockHandlers Options

// sync returns why the store lacks this instance's blocks, or "".
func (h blockHandlers) sync() string {
	if err := h.Blocks.Sync(); err != nil {
		return err.Error()
	}
	return ""
}

func (h blockHandlers) list(*http.Request) (BlockList, error) {
	unsaved := h.sync()
	return BlockList{append([]blocks.Block{}, h.Blocks.Blocks()...), unsaved}, nil
}

func (h blockHandlers) show(r *http.Request) (NetworkStatus, error) {
	call, err := readBlockCall(r)
	if err != nil {
		return NetworkStatus{}, err
	}
	return h.status(r, call.network), nil
}

func (h blockHandlers) block(r *http.Request) (NetworkStatus, error) {
	call, err := readBlockCall(r)
	if err != nil {
		return NetworkStatus{}, err
	}
	if danger := h.status(r, call.network).danger(); danger != "" && !call.force {
		return NetworkStatus{}, &ProblemError{Status: http.StatusConflict, Detail: danger + `: if you mean it, add --force, or "force": true in the API`}
	}
	return h.change(r, call, "network blocked", func() error {
		if err := h.Blocks.Add(call.network, call.length, call.by); err != nil {
			return &ProblemError{Status: http.StatusConflict, Detail: err.Error()}
		}
		return nil
	})
}

func (h blockHandlers) unblock(r *http.Request) (NetworkStatus, error) {
	call, err := readBlockCall(r)
	if err != nil {
		return NetworkStatus{}, err
	}
	return h.change(r, call, "network unblocked", func() error {
		if !h.Blocks.Lift(call.network, call.by) {
			return &ProblemError{Status: http.StatusNotFound, Detail: h.status(r, call.network).whyNoBlock()}
		}
		return nil
	})
}

// change makes a change to the latest list, logs it and saves it.
func (h blockHandlers) change(r *http.Request, call blockCall, message string, change func() error) (NetworkStatus, error) {
	h.sync()
	if err := change(); err != nil {
		return NetworkStatus{}, err
	}
	status := h.status(r, call.network)
	fields := []zap.Field{zap.Stringer("network", call.network), zap.String("by", call.by)}
	if status.Block != nil && call.length > 0 {
		fields = append(fields, zap.Duration("for", call.length))
	}
	h.Log.Warn(message, fields...) // a warning, so that the record survives log.level: warn
	status.Unsaved = h.sync()
	return status, nil
}

func (h blockHandlers) status(r *http.Request, network netip.Prefix) NetworkStatus {
	table := h.Proxy.Table()
	caller := request.From(r, time.Now())
	s := NetworkStatus{
		Network:            network,
		BlockedByConfig:    configBlocks(table, network),
		CoversCaller:       network.Contains(identity.PlainAddr(caller.Peer)) || network.Contains(table.Addresses().Identify(&caller).Addr),
		CoversTrustedProxy: slices.ContainsFunc(table.Config().Clients.TrustedProxies, network.Overlaps),
		CoversAll:          network.Bits() == 0,
	}
	for _, b := range h.Blocks.Covering(network) {
		if b.Network == network {
			s.Block = &b
		} else {
			s.Within = append(s.Within, b)
		}
	}
	return s
}

// danger says why blocking the network is probably a mistake, or is empty.
func (s NetworkStatus) danger() string {
	switch {
	case s.CoversAll:
		return fmt.Sprintf("%s is every address of its kind", s.Network)
	case s.CoversTrustedProxy:
		return identity.NetworkName(s.Network) + " covers one of clients.trusted_proxies"
	}
	return ""
}

func (s NetworkStatus) whyNoBlock() string {
	name := identity.NetworkName(s.Network)
	switch {
	case len(s.Within) > 0:
		return fmt.Sprintf("%s has no block of its own, but lies within %s: unblock that", name, s.Within[0].Network)
	case s.BlockedByConfig:
		return name + " is blocked by clients.block in the config: remove it there"
	}
	return name + " has no block: 'sluice blocks' lists them"
}

// A blockCall is a request about a block, read and checked.
type blockCall struct {
	network netip.Prefix
	length  time.Duration
	force   bool
	by      string
}

// readBlockCall refuses all that it does not know, since a mistyped length would make a block endless.
func readBlockCall(r *http.Request) (call blockCall, err error) {
	const maxBody = 1024
	bad := func(detail string) error {
		return &ProblemError{Status: http.StatusBadRequest, Detail: detail}
	}
	if call.network, err = identity.ParseNetwork(strings.TrimSpace(r.PathValue("cidr"))); err != nil {
		return call, bad(err.Error())
	}
	var body BlockRequest
	decoder := json.NewDecoder(io.LimitReader(r.Body, maxBody))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil && !errors.Is(err, io.EOF) || r.URL.RawQuery != "" {
		return call, bad(`this request takes no query, and at most a short JSON body such as {"for": "1h", "force": false, "user": "ann"}`)
	}
	if body.For != nil {
		var ok bool
		if call.length, ok = yamldoc.ParseDuration(strings.TrimSpace(*body.For)); !ok || call.length < time.Second {
			return call, bad(fmt.Sprintf("%q is not a length for a block: write a second or more, such as 15m, 1h30m or 7d", *body.For))
		}
	}
	if call.force, call.by = body.Force, r.RemoteAddr; body.User != "" {
		call.by = fmt.Sprintf("%.40s at %s", body.User, call.by)
	}
	return call, nil
}
