package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// maxAnswer bounds what is read from a server that turns out not to be Sluice.
const maxAnswer = 64 << 20

// httpClient follows no redirect, which would turn a DELETE into a GET.
var httpClient = &http.Client{
	Timeout:       30 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// An API calls the admin listener of a running Sluice. A refusal comes back as a *ProblemError.
type API struct {
	URL   *url.URL
	Token string
}

// An apiRequest is one call of an endpoint. Each endpoint has a method of API,
// in the file of its routes.
type apiRequest struct {
	method string
	path   []string // the segments after /api, not yet escaped
	query  url.Values
	header http.Header
	body   any // sent as JSON, unless nil

	unhurried bool // the answer may take any time
}

// callJSON sends a request and decodes its answer.
func callJSON[T any](ctx context.Context, a API, r apiRequest) (answer T, _ error) {
	body, err := a.call(ctx, r)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	err = json.NewDecoder(io.LimitReader(body, maxAnswer)).Decode(&answer)
	return answer, err
}

// call sends a request and returns the body of a 2xx answer, which the caller closes.
func (a API) call(ctx context.Context, r apiRequest) (io.ReadCloser, error) {
	request, err := a.newRequest(ctx, r)
	if err != nil {
		return nil, err
	}
	client := *httpClient
	if r.unhurried {
		client.Timeout = 0
	}
	response, err := client.Do(request)
	if err != nil {
		// The outer error quotes the URL, and with it a client that may be a secret.
		return nil, fmt.Errorf("cannot reach the admin listener at %s (is Sluice running?): %w", a.URL.Redacted(), errors.Unwrap(err))
	}
	// Without the header this may be the proxy's own port, whose backend answers 200 to anything.
	isAdmin := response.Header.Get(adminHeader) != ""
	if isAdmin && response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	var problem ProblemError
	if isAdmin && json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&problem) == nil && problem.Detail != "" {
		return nil, &problem
	}
	return nil, fmt.Errorf("%s answered with status %d, and not as Sluice's admin listener does; is it the address in admin.listen?",
		a.URL.Redacted(), response.StatusCode)
}

func (a API) newRequest(ctx context.Context, r apiRequest) (*http.Request, error) {
	path := "api"
	for _, segment := range r.path {
		// Dots are escaped too, or a client named ".." would be read as a step up the path.
		path += "/" + strings.ReplaceAll(url.PathEscape(segment), ".", "%2E")
	}
	target := a.URL.JoinPath(path)
	target.RawQuery = r.query.Encode()
	header, body := http.Header{}, new(bytes.Buffer)
	maps.Copy(header, r.header)
	if token := strings.TrimSpace(a.Token); token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	if r.body != nil {
		header.Set("Content-Type", "application/json")
		if err := json.NewEncoder(body).Encode(r.body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, r.method, target.String(), body)
	if err == nil {
		request.Header = header
	}
	return request, err
}
