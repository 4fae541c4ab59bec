package admin

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

func TestCallsCarryRequestsAndProblems(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("POST /api/things/{id}/parts", answerJSON(http.StatusCreated, func(r *http.Request) (string, error) {
		switch r.PathValue("id") {
		case "missing":
			return "", fmt.Errorf("look up: %w", &ProblemError{Status: http.StatusNotFound, Detail: "no such thing"})
		case "broken":
			return "", errors.New("disk full")
		}
		body, err := io.ReadAll(r.Body)
		return fmt.Sprintln(r.PathValue("id"), r.URL.RawQuery, r.Header.Get("Idempotency-Key"), r.Header.Get("Authorization")) + string(body), err
	}))
	server := httptest.NewServer(withCommonHeaders(mux))
	defer server.Close()
	address, _ := url.Parse(server.URL)
	for id, want := range map[string]string{
		"../a b":  "../a b n=1 once Bearer secret\n[7]\n",
		"missing": "404 look up: no such thing",
		"broken":  "500 disk full",
	} {
		got, err := callJSON[string](t.Context(), API{address, "secret"}, apiRequest{
			http.MethodPost, []string{"things", id, "parts"}, url.Values{"n": {"1"}}, http.Header{"Idempotency-Key": {"once"}}, []int{7}, false,
		})
		if problem, ok := errors.AsType[*ProblemError](err); ok {
			got = fmt.Sprint(problem.Status, " ", problem.Detail)
		}
		if got != want {
			t.Errorf("%s: got %q (%v), want %q", id, got, err, want)
		}
	}
}
