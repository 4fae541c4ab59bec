package token

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

const (
	fetchTimeout = 10 * time.Second
	maxRedirects = 5
)

var client = &http.Client{Timeout: fetchTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
	switch {
	case len(via) > maxRedirects:
		return errors.New("it redirects too often")
	case via[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("it redirects to plain HTTP")
	}
	return nil
}}

// Fetch asks a provider for its keys once. The error leaves out the URL, which may hold a secret.
func Fetch(ctx context.Context, address string) (*KeySet, error) {
	data, err := download(ctx, address)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return nil, err
	}
	keys, err := ParseKeySet(data)
	if err != nil {
		return nil, fmt.Errorf("the answer %w", err)
	}
	return keys, nil
}

func download(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Close = true // fetches are too rare to keep a connection for
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the answer has status %d", response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, MaxKeySetSize+1))
	if len(data) > MaxKeySetSize {
		return nil, fmt.Errorf("the answer is larger than the limit of %d MiB", MaxKeySetSize>>20)
	}
	return data, err
}
