package web

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:generate npm --prefix client ci
//go:generate npm --prefix client run build

// assets holds assets/bundle only if go generate has run.
//
//go:embed assets
var assets embed.FS

// pageHandler serves the editor, or without its bundle the page that says how to add it.
func pageHandler(files fs.FS) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := "assets/bundle" + r.URL.Path
		if r.URL.Path == "/" {
			name += "index.html"
		}
		info, err := fs.Stat(files, name)
		switch {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			w.Header().Set("Allow", "GET, HEAD")
			respond(w, nil, refuse(http.StatusMethodNotAllowed, "the API is under /api/"))
		case err == nil && !info.IsDir():
			w.Header().Set("Cache-Control", "no-cache")
			http.ServeFileFS(w, r, files, name)
		case r.URL.Path == "/":
			http.ServeFileFS(w, r, files, "assets/unbundled.html")
		default:
			respond(w, nil, refuse(http.StatusNotFound, "there is no page %s", r.URL.Path))
		}
	})
}
