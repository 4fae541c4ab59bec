package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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

// Usage reads a client's buckets: those of the named limits or, with none, all.
func (a API) Usage(ctx context.Context, client string, limits []string) (Usage, error) {
	return callAPI[Usage](ctx, a, http.MethodGet, client, limits)
}

// Reset clears a client's buckets: those of the named limits or, with none, all but quotas.
func (a API) Reset(ctx context.Context, client string, limits []string) (Reset, error) {
	return callAPI[Reset](ctx, a, http.MethodDelete, client, limits)
}

func callAPI[T Usage | Reset](ctx context.Context, a API, method, client string, limits []string) (answer T, _ error) {
	// Dots are escaped too, or a client named ".." would be read as a step up the path.
	target := a.URL.JoinPath("api/clients/" + strings.ReplaceAll(url.PathEscape(client), ".", "%2E"))
	target.RawQuery = url.Values{"limit": limits}.Encode()
	request, err := http.NewRequestWithContext(ctx, method, target.String(), nil)
	if err != nil {
		return answer, err
	}
	if token := strings.TrimSpace(a.Token); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := httpClient.Do(request)
	if err != nil {
		// The outer error quotes the URL, and with it a client that may be a secret.
		return answer, fmt.Errorf("cannot reach the admin listener at %s (is Sluice running?): %w", a.URL.Redacted(), errors.Unwrap(err))
	}
	defer response.Body.Close()

	body := json.NewDecoder(io.LimitReader(response.Body, maxAnswer))
	var problem ProblemError
	switch {
	case response.Header.Get(adminHeader) == "": // perhaps the proxy's own port, whose backend answers 200 to anything
	case response.StatusCode == http.StatusOK:
		err = body.Decode(&answer)
		return answer, err
	case body.Decode(&problem) == nil && problem.Detail != "":
		return answer, &problem
	}
	return answer, fmt.Errorf("%s answered with status %d, and not as Sluice's admin listener does; is it the address in admin.listen?",
		a.URL.Redacted(), response.StatusCode)
}
