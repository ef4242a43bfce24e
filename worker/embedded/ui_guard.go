package embedded

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

const tokenParameter = "token"

// uiGuard admits requests that have the token of this run: in the link, or in the
// cookie that the link sets.
type uiGuard struct {
	token string
	port  int
	next  http.Handler
}

func (g uiGuard) link() string {
	return fmt.Sprintf("http://%s/?%s=%s", hostPort(g.port), tokenParameter, g.token)
}

// cookieName has the port, as a browser keeps one set of cookies for all ports of a host.
func (g uiGuard) cookieName() string { return fmt.Sprint("moult_ui_", g.port) }

func (g uiGuard) accepts(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(g.token)) == 1
}

func (g uiGuard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Any port will do, so that the UI works through an SSH tunnel.
	if host := (&url.URL{Host: r.Host}).Hostname(); host != loopback && !strings.EqualFold(host, "localhost") {
		http.Error(w, "The web UI answers only as 127.0.0.1 or localhost.", http.StatusForbidden)
		return
	}
	query := r.URL.Query()
	cookie, err := r.Cookie(g.cookieName())
	switch {
	case g.accepts(query.Get(tokenParameter)):
		http.SetCookie(w, &http.Cookie{Name: g.cookieName(), Value: g.token, Path: "/", HttpOnly: true,
			SameSite: http.SameSiteLaxMode})
		// The redirect takes the token out of the address bar.
		query.Del(tokenParameter)
		page := url.URL{Scheme: "http", Host: r.Host, Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: query.Encode()}
		http.Redirect(w, r, page.String(), http.StatusTemporaryRedirect)
	case err == nil && g.accepts(cookie.Value):
		g.next.ServeHTTP(w, r)
	default:
		http.Error(w, "Open the link that `moult dev` printed. It changes with each start.", http.StatusUnauthorized)
	}
}
