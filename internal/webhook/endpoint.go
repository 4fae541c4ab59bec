// Package webhook delivers events to the operator's receiver, signed as Standard
// Webhooks specifies. Events wait in an outbox, in Redis or in a file, which takes
// each id once. Delivery is at least once: a receiver tells repeats by their id.
package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	leastSecretSize = 24 // as the specification asks
	postTimeout     = 15 * time.Second
)

// An Endpoint is a receiver and the secret that it shares with Sluice.
type Endpoint struct {
	URL    *url.URL
	Secret []byte
}

// ParseSecret reads a secret in the form that the receivers' libraries take. Its error does not quote it.
func ParseSecret(text string) ([]byte, error) {
	secret, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(text), "whsec_"))
	if err != nil || len(secret) < leastSecretSize {
		return nil, fmt.Errorf("must be %d or more bytes in base64, with or without whsec_ in front: make one with openssl rand -base64 32", leastSecretSize)
	}
	return secret, nil
}

// String leaves out all of the URL that may be a secret.
func (e *Endpoint) String() string { return e.URL.Scheme + "://" + e.URL.Host }

func (e *Endpoint) sign(id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, e.Secret)
	fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// client follows no redirect, which would turn the POST into a GET.
var client = &http.Client{
	Timeout:       postTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// post makes one attempt, which has succeeded if the receiver answers 2xx.
func (e *Endpoint) post(ctx context.Context, event Event) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL.String(), bytes.NewReader(event.Body))
	if err != nil {
		return errors.Unwrap(err) // the outer error quotes the URL
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "User-Agent": {"sluice"},
		"Webhook-Id": {event.ID}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {e.sign(event.ID, timestamp, event.Body)},
	}
	response, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // lets the connection be used again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered with status %d", response.StatusCode)
	}
	return nil
}
