package admin

import (
	"net/http"
	"os"
	"slices"

	"sluice/internal/bans"
	"sluice/internal/blocks"
	"sluice/internal/customers"
	"sluice/internal/metrics"
	"sluice/proxy"
	"sluice/proxy/policy"
)

// Status is the answer to GET /api/status: all that the dashboard shows of this instance.
type Status struct {
	Version      string            `json:"version"`
	Instance     string            `json:"instance"`
	Limits       []LimitStatus     `json:"limits"`
	Store        StoreStatus       `json:"store"`
	Backends     []BackendStatus   `json:"backends"`
	Customers    *customers.Status `json:"customers,omitzero"`
	Bans         bans.Summary      `json:"bans"`
	Blocks       int               `json:"blocks"`
	LatestBlocks []blocks.Block    `json:"latest_blocks"` // the newest 100
	Blockable    []Blockable       `json:"blockable"`
	metrics.Snapshot
}

// LimitStatus is a limit's settings and its counts since the start.
type LimitStatus struct {
	Name        string     `json:"name"`
	Algorithm   string     `json:"algorithm"`
	Description string     `json:"description"`
	Per         []string   `json:"per"`
	Shadow      bool       `json:"shadow"`
	Plans       []PlanSize `json:"plans,omitzero"`
	metrics.LimitCounts
}

// PlanSize is a limit as one plan resizes it.
type PlanSize struct {
	Plan        string `json:"plan"`
	Description string `json:"description"`
}

// StoreStatus is limit.Stats with the API's names.
type StoreStatus struct {
	Store      string `json:"kind"`
	Up         bool   `json:"up"`
	Calls      uint64 `json:"calls"`
	Decisions  uint64 `json:"decisions"`
	Remembered uint64 `json:"remembered"`
	Fallbacks  uint64 `json:"fallbacks"`
	Failures   uint64 `json:"failures"`
	Evictions  uint64 `json:"evictions"`
	Buckets    int    `json:"buckets"`

	OnFailure  string `json:"on_failure,omitzero"`
	Shards     int    `json:"shards,omitzero"`
	ShardsDown int    `json:"shards_down,omitzero"`
	Uncounted  uint64 `json:"uncounted,omitzero"`
	Unsaved    bool   `json:"unsaved,omitzero"`
}

// BackendStatus is the load on one backend.
type BackendStatus struct {
	Name        string      `json:"name"`
	InFlight    int         `json:"in_flight"`
	MaxInFlight int         `json:"max_in_flight,omitzero"`
	Queued      int         `json:"queued"`
	Busy        bool        `json:"busy"` // pages get the challenge
	Shed        uint64      `json:"shed"` // requests that found the queue full or waited too long
	URLs        []URLStatus `json:"urls"`
	metrics.Answers
}

// URLStatus is backend.URLStats with the API's names.
type URLStatus struct {
	URL      string `json:"url"`
	Healthy  bool   `json:"healthy"`
	InFlight int    `json:"in_flight"`
}

func statusRoutes(o Options) routes {
	instance, _ := os.Hostname() // only a caption on the dashboard
	return routes{"GET /api/status": answerJSON(http.StatusOK, func(*http.Request) (Status, error) {
		snapshot, inForce := o.Monitor.Snapshot(), o.Blocks.Blocks()
		return Status{
			Version:      o.Version,
			Instance:     instance,
			Limits:       limitStatuses(o.Proxy.Table(), o.Monitor),
			Store:        StoreStatus(o.Limiter.Stats()),
			Backends:     backendStatuses(o.Proxy, o.Monitor),
			Customers:    customerStatus(o.Customers),
			Bans:         o.Bans.Summary(),
			Blocks:       len(inForce),
			LatestBlocks: latestBlocks(inForce),
			Blockable:    blockables(o, snapshot.Heaviest),
			Snapshot:     snapshot,
		}, nil
	})}
}

func limitStatuses(table *policy.Table, monitor *metrics.Monitor) []LimitStatus {
	config := table.Config()
	sizes := map[string][]PlanSize{}
	for _, plan := range config.Plans {
		for _, rule := range plan.Rules {
			sizes[rule.Limit.Name()] = append(sizes[rule.Limit.Name()], PlanSize{plan.Name, rule.Limit.Describe()})
		}
	}
	limits := make([]LimitStatus, len(config.Rules))
	for i, rule := range config.Rules {
		spec, description := rule.Limit.Spec(), rule.Limit.Describe()
		limits[i] = LimitStatus{
			Name:        spec.Name,
			Algorithm:   spec.Algorithm.String(),
			Description: description,
			Per:         rule.Per.Names(),
			Shadow:      spec.Shadow,
			Plans:       slices.DeleteFunc(sizes[spec.Name], func(p PlanSize) bool { return p.Description == description }),
			LimitCounts: monitor.Limit(spec.Name),
		}
	}
	return limits
}

func backendStatuses(p *proxy.Proxy, monitor *metrics.Monitor) []BackendStatus {
	all := p.Backends()
	backends := make([]BackendStatus, len(all))
	for i, b := range all {
		urls := make([]URLStatus, len(b.URLs))
		for j, u := range b.URLs {
			urls[j] = URLStatus(u)
		}
		backends[i] = BackendStatus{b.Name, b.InFlight, b.MaxInFlight, b.Queued, b.Busy, b.Shed, urls, monitor.Answers(b.Name)}
	}
	return backends
}
