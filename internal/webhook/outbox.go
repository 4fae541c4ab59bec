package webhook

import (
	"context"
	"encoding/json"
	"time"
)

// An Event is one message to the receiver.
type Event struct {
	ID      string          `json:"id"`
	Created time.Time       `json:"created,omitzero"`
	Forget  time.Time       `json:"forget"` // until then, the outbox takes no other event with this id
	Body    json.RawMessage `json:"body,omitzero"`

	stored string // the text by which Redis knows a taken event
}

func (e Event) encode() []byte {
	text, _ := json.Marshal(e) // the body is JSON
	return text
}

// An Outbox keeps events until they are delivered, across restarts. It is safe for concurrent use.
type Outbox interface {
	// Add stores the events whose ids are new. They are due at once.
	Add(ctx context.Context, events []Event) error
	// Take returns up to batchSize events that are due, and hides them for the time of a lease.
	Take(ctx context.Context, now time.Time) ([]Event, error)
	// Postpone sets when a taken event is due again.
	Postpone(ctx context.Context, event Event, due time.Time) error
	// Remove ends the attempts to deliver a taken event. Its id stays known.
	Remove(ctx context.Context, event Event) error
}

const (
	batchSize = 32
	// lease outlasts an attempt. After it, the events of an instance that has died are due again.
	lease = 2 * postTimeout
)
