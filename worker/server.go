package worker

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"path/filepath"

	"github.com/moult/moult/internal/base/diag"
)

// LocalNamespace is the one namespace of the embedded server.
const LocalNamespace = "default"

// ErrDiskFull is why a Server does not start or, as text, why it refuses every call.
var ErrDiskFull = errors.New("the disk that holds the project's .moult folder is full")

// Server is a Temporal server inside this process. Package embedded has the one
// implementation; only main links it.
type Server interface {
	Address() string
	// Reclaim frees the tasks of a workflow that the last process died with. No
	// worker may be running yet.
	Reclaim(ctx context.Context, workflowID string) error
	// ServeUI starts the web UI and returns a link that signs its owner in. Port zero takes a free one.
	ServeUI(port int) (string, error)
	// DiskFull is closed once the server has stopped serving for lack of space.
	DiskFull() <-chan struct{}
	Stop() error
}

// StartServer starts a Server with its files in dir. Port zero takes a free one.
type StartServer func(dir string, port int) (Server, diag.List, error)

// CertificatePath is the PEM file with the key and the certificate of the Server
// whose files are in dir. Only a client that can read the file gets in.
func CertificatePath(dir string) string { return filepath.Join(dir, "owner.pem") }

// LocalTLS serves both ends of a connection to that Server: each shows the one
// certificate, and accepts no other.
func LocalTLS(dir string) (*tls.Config, error) {
	owner, err := tls.LoadX509KeyPair(CertificatePath(dir), CertificatePath(dir))
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(owner.Leaf)
	return &tls.Config{
		Certificates: []tls.Certificate{owner},
		RootCAs:      trusted,
		ClientCAs:    trusted,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ServerName:   "localhost",
		MinVersion:   tls.VersionTLS13,
	}, nil
}
