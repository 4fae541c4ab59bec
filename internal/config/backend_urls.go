package config

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/backend"
)

// maxSocketPath is the longest path of a unix socket that every system takes.
const maxSocketPath = 103

func looksLikeURL(text string) bool { return strings.ContainsAny(text, ":/") }

// readBackendURL reads a scheme, host and port, or a socket's path. It returns nil after an error.
func readBackendURL(r *yamldoc.Report, v value) *url.URL {
	// What follows a ? or comes before an @ may be a secret.
	shown, _, _ := strings.Cut(v.Text, "?")
	u, err := url.Parse(v.Text)
	switch path, isSocket := socketPath(shown); {
	case v.Invalid:
	case isSocket:
		return readSocketURL(r, v, shown, path)
	case strings.Contains(v.Text, "@"):
		r.Errorf(v, "a backend's URL cannot hold a user or password: remove them; clients' Authorization headers pass through")
	case !strings.Contains(shown, "/") && hasHost("http://"+shown):
		r.Errorf(v, "%q has no scheme: write http://%s", shown, shown)
	case err != nil || !hasHost(v.Text):
		r.Errorf(v, "%q is not a URL: write one such as http://10.0.0.5:8080", shown)
	case !slices.Contains([]string{"http", "https", "h2c"}, u.Scheme):
		r.Errorf(v, "%q has an unknown scheme: use http, https or h2c", shown)
	case u.Path != "" && u.Path != "/" || strings.ContainsAny(v.Text, "?#"):
		r.Errorf(v, "%q has a path or query, but requests keep their own: write %s://%s", shown, u.Scheme, u.Host)
	default:
		return &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host)}
	}
	return nil
}

// hasHost reports whether a URL has a host, and a valid port or none. A number alone is a port, not a host.
func hasHost(text string) bool {
	u, err := url.Parse(text)
	if err != nil || strings.Trim(u.Hostname(), "0123456789") == "" && u.Port() == "" || u.Hostname() == "" {
		return false
	}
	return validPort(u.Port())
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && n > 0
}

// socketPath finds the path in the ways in which Sluice, nginx, Apache, Caddy and HAProxy name a unix socket.
func socketPath(text string) (path string, ok bool) {
	for _, prefix := range []string{"unix://", "unix:", "http://unix:/", "http+unix://", "unix/", "unix@"} {
		if path, ok = strings.CutPrefix(text, prefix); ok {
			if prefix == "http://unix:/" {
				path, _, _ = strings.Cut("/"+path, ":")
			}
			path, _, _ = strings.Cut(path, "|")
			return path, true
		}
	}
	return text, strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "//")
}

func readSocketURL(r *yamldoc.Report, v value, shown, written string) *url.URL {
	path, err := url.PathUnescape(written)
	u := &url.URL{Scheme: backend.UnixScheme, Path: path}
	switch {
	case err != nil || !strings.HasPrefix(path, "/") || strings.HasSuffix(path, "/") || strings.ContainsRune(path, 0):
		r.Errorf(v, "a socket needs its file's whole path: write one such as unix:///run/app.sock")
	case len(path) > maxSocketPath:
		r.Errorf(v, "a socket's path can have at most %d bytes: move it to a folder such as /run", maxSocketPath)
	case v.Text != "unix://"+written && v.Text != "unix:"+written:
		r.Errorf(v, "%q is not how Sluice names a socket: write %s", shown, u)
	default:
		return u
	}
	return nil
}
