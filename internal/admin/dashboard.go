package admin

import (
	"embed"
	"net/http"
	"path"
)

var (
	//go:embed web/index.html
	page []byte
	//go:embed web/assets
	assets embed.FS
)

// servePage answers a request that lacks the token with 401 and the page all the
// same: a browser cannot send a token until the page has asked for it. The page
// holds no figures; it fetches them from the API.
func (g *guard) servePage(w http.ResponseWriter, r *http.Request) {
	status := http.StatusOK
	if problem := g.check(r); problem != nil {
		status = problem.Status
		if status != http.StatusUnauthorized {
			http.Error(w, problem.Detail, status)
			return
		}
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	writeHead(w, status)
	_, _ = w.Write(page)
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	http.ServeFileFS(w, r, assets, "web/assets"+path.Clean("/"+r.PathValue("name")))
}
