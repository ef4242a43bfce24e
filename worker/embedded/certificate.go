package embedded

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"time"

	"go.temporal.io/server/common/rpc/encryption"

	"github.com/moult/moult/worker"
)

// newCertificate writes the key and the self-signed certificate of one run of the
// server. Temporal's internal services have no check other than mutual TLS.
func newCertificate(dir string) (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "moult"},
		// The key ends with the run, so the clock need not be right.
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Now().AddDate(100, 0, 0),
		IPAddresses: []net.IP{net.ParseIP(loopback)},
		DNSNames:    []string{"localhost"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	if err := os.WriteFile(worker.CertificatePath(dir), both, 0o600); err != nil {
		return nil, err
	}
	return worker.LocalTLS(dir)
}

// mutualTLS gives both ends of every connection between the services one configuration.
type mutualTLS struct{ config *tls.Config }

func (m mutualTLS) GetInternodeServerConfig() (*tls.Config, error)           { return m.config, nil }
func (m mutualTLS) GetInternodeClientConfig() (*tls.Config, error)           { return m.config, nil }
func (m mutualTLS) GetFrontendServerConfig() (*tls.Config, error)            { return m.config, nil }
func (m mutualTLS) GetFrontendClientConfig() (*tls.Config, error)            { return m.config, nil }
func (m mutualTLS) GetRemoteClusterClientConfig(string) (*tls.Config, error) { return m.config, nil }

func (mutualTLS) GetExpiringCerts(time.Duration) (expiring, expired encryption.CertExpirationMap, err error) {
	return nil, nil, nil
}
