package server

import "net/http"

// lastResponse is an HTTP/1 response after which the connection closes. It sets
// the header as the response starts, because httputil clears all headers after a 1xx.
type lastResponse struct{ http.ResponseWriter }

func (w lastResponse) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.Header().Set("Connection", "close")
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w lastResponse) Unwrap() http.ResponseWriter { return w.ResponseWriter }
