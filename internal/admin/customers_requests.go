package admin

import (
	"errors"
	"io"
	"net/http"

	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
)

// maxCustomerBody has room for a record with a thousand keys.
const maxCustomerBody = 64 << 10

var (
	errTokenNotSet = &ProblemError{Status: http.StatusForbidden, Detail: "changing or exporting customers needs admin.token in the config, even on loopback"}
	errNoAPIKeys   = &ProblemError{Status: http.StatusNotFound, Detail: "there are no customers: the config has no api_keys"}
	errLargeBody   = &ProblemError{Status: http.StatusRequestEntityTooLarge, Detail: "the body is larger than the limit of 64 KiB"}
)

// needsToken turns away a request that the guard let in only for coming from this
// machine. Any program there could otherwise make itself a key.
func needsToken(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Context().Value(tokenChecked{}) == nil {
			errTokenNotSet.write(w)
			return
		}
		next(w, r)
	}
}

// tokenChecked is the key that the guard sets in the context of a request with the right token.
type tokenChecked struct{}

// whenReady answers in place of next while there is no copy of the customers.
func (h customerHandlers) whenReady(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch status := h.live.Status(); {
		case status.Store == "":
			errNoAPIKeys.write(w)
		case !status.Ready:
			ProblemError{Status: http.StatusServiceUnavailable, Detail: customers.ErrNotReady.Error()}.write(w)
		default:
			next(w, r)
		}
	}
}

// readBody returns a request's body as UTF-8.
func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxCustomerBody+1))
	switch {
	case err != nil:
		return nil, &ProblemError{Status: http.StatusBadRequest, Detail: "cannot read the body: " + err.Error()}
	case len(body) > maxCustomerBody:
		return nil, errLargeBody
	}
	return []byte(yamldoc.DecodeText(body)), nil
}

var customerStatuses = map[error]int{
	customers.ErrInvalid:     http.StatusBadRequest,
	customers.ErrNotFound:    http.StatusNotFound,
	customers.ErrConflict:    http.StatusConflict,
	customers.ErrUnavailable: http.StatusServiceUnavailable,
}

// asProblem gives an error of package customers its status.
func asProblem(err error) error {
	for kind, status := range customerStatuses {
		if errors.Is(err, kind) {
			return &ProblemError{Status: status, Detail: err.Error()}
		}
	}
	return err
}
