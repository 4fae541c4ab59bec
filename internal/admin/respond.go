package admin

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"
)

// A ProblemError is an error answer of the API, in the form of RFC 9457.
type ProblemError struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func (p *ProblemError) Error() string { return p.Detail }

func (p ProblemError) write(w http.ResponseWriter) {
	p.Title = http.StatusText(p.Status)
	w.Header().Set("Content-Type", "application/problem+json")
	writeHead(w, p.Status)
	_ = json.NewEncoder(w).Encode(p) // fails only when the client has left
}

// writeHead adds the challenge that a 401 must carry.
func writeHead(w http.ResponseWriter, status int) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="sluice"`)
	}
	w.WriteHeader(status)
}

// answerJSON makes a handler that sends the function's result with that status, or its error.
func answerJSON[T any](status int, answer func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := answer(r)
		if err != nil {
			writeError(w, err)
			return
		}
		writeJSON(w, status, body)
	}
}

// answerEmpty is answerJSON for a change that has nothing to show.
func answerEmpty(change func(*http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := change(r); err != nil {
			writeError(w, err)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has left
}

// writeError sends a problem document, with status 500 unless the error wraps a *ProblemError.
func writeError(w http.ResponseWriter, err error) {
	problem := ProblemError{Status: http.StatusInternalServerError, Detail: err.Error()}
	if cause, ok := errors.AsType[*ProblemError](err); ok {
		problem.Status = cause.Status
	}
	problem.write(w)
}

// patience is how long a slow answer waits for the store and the reader to get on by one write.
const patience = time.Minute

// patiently lets a handler's answer take any time, as long as it gets on once it has begun.
func patiently(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// A deadline that has passed cannot be extended, so the listener's own is lifted first.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // the server's writer supports it
		next(patientWriter{w}, r)
	}
}

type patientWriter struct{ http.ResponseWriter }

func (w patientWriter) Write(data []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(patience)) // the server's writer supports it
	return w.ResponseWriter.Write(data)
}

// contentPolicy lets the dashboard use its own files and API and nothing else.
// Trusted Types make the browser refuse any attempt to turn text into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// adminHeader marks every answer of the admin listener.
const adminHeader = "X-Sluice-Admin"

func withCommonHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set(adminHeader, "1")
		h.Set("Cache-Control", "no-store")
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}
