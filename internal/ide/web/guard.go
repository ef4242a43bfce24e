package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/moult/moult/internal/base/diag"
)

// Tokens are the bearer tokens that the API accepts. With neither, it trusts this machine alone.
type Tokens struct{ Read, Write string }

type permission uint8

const (
	none permission = iota
	read
	write
)

func (t Tokens) unset() bool { return t == Tokens{} }

func (t Tokens) permissionOf(r *http.Request) permission {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// All hashes are equally long, so the comparison's duration tells nothing of the token.
	is := func(token string) bool {
		a, b := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(strings.TrimSpace(given)))
		return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(a[:], b[:]) == 1
	}
	switch {
	case t.unset() || is(t.Write):
		return write
	case is(t.Read):
		return read
	}
	return none
}

// Listen opens an address, which without tokens must be on loopback. Its error is a diag.Diagnostic.
func Listen(address string, tokens Tokens) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, diag.ServeRefused.Errorf("%s is not HOST:PORT", address).WithHint("Write it as in 127.0.0.1:3000.")
	}
	if tokens.unset() && !isLoopback(host) {
		return nil, diag.ServeRefused.Errorf("%s is not on loopback, and whoever reaches it could change the models",
			address).
			WithHint("Set MOULT_WRITE_TOKEN, MOULT_READ_TOKEN or both, or listen on 127.0.0.1.")
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, diag.ServeRefused.Errorf("%v", err).WithHint("Pass another --addr. Port 0 picks a free one.")
	}
	return listener, nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// checkOrigin keeps out other sites' pages, also those whose name has been pointed
// at this machine. A token does that by itself, since browsers do not attach it.
func (t Tokens) checkOrigin(r *http.Request) error {
	if !t.unset() {
		return nil
	}
	own := url.URL{Host: r.Host}
	if !isLoopback(own.Hostname()) {
		return refuse(http.StatusForbidden, "without a token, the host must be localhost or a loopback address")
	}
	for _, text := range r.Header.Values("Origin") {
		if origin, err := url.Parse(text); err != nil || origin.Scheme != "http" || !isLoopback(origin.Hostname()) ||
			origin.Port() != own.Port() {
			return refuse(http.StatusForbidden, "without a token, only this server's own page may call it")
		}
	}
	return nil
}

// protect has the browser load nothing from elsewhere, and show the page in no frame.
// CodeMirror writes its styles into the page.
func protect(h http.Header) {
	h.Set("Content-Security-Policy", "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
}
