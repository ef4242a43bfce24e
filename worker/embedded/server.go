// Package embedded runs a real Temporal server, and its web UI, inside this
// process: on loopback, behind mutual TLS, with its state in one SQLite file.
package embedded

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/testing/freeport"
	"go.temporal.io/server/temporal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/worker"
)

const loopback = "127.0.0.1"

type server struct {
	temporal temporal.Server
	store    *store
	address  string
	tls      *tls.Config
	disk     *diskWatch
	stopUI   func() error
}

// Start runs a server with its files in dir, which the caller must have locked.
// Port is the one that clients connect to; zero takes a free one.
func Start(dir string, port int) (_ worker.Server, _ diag.List, err error) {
	defer func() { err = namingFullDisk(err) }()
	if port, err = claimPort(port); err != nil {
		return nil, nil, err
	}
	certificate, err := newCertificate(dir)
	if err != nil {
		return nil, nil, err
	}
	store, notices, err := openStore(dir)
	if err != nil {
		return nil, notices, err
	}
	disk := newDiskWatch()
	logger, err := openLog(filepath.Join(dir, "server.log"), disk)
	if err != nil {
		return nil, notices, err
	}
	// Temporal's own worker service is left out: it takes a second to stop, and
	// schedules run without it.
	ports := map[primitives.ServiceName]int{
		primitives.FrontendService: port,
		primitives.HistoryService:  freeport.MustGetFreePort(),
		primitives.MatchingService: freeport.MustGetFreePort(),
	}
	var services []string
	// Every service must have a host. Nothing calls the one that is left out.
	hosts := map[primitives.ServiceName]static.Hosts{primitives.WorkerService: static.SingleLocalHost(hostPort(port))}
	for service, port := range ports {
		services = append(services, string(service))
		hosts[service] = static.SingleLocalHost(hostPort(port))
	}
	s := &server{store: store, address: hostPort(port), tls: certificate, disk: disk}
	s.temporal, err = temporal.NewServer(
		temporal.WithConfig(staticConfig(store.config(), ports)),
		temporal.WithDynamicConfigClient(dynamicConfig()),
		temporal.ForServices(services),
		// Membership by gossip would spend a minute looking for the last run's ports.
		temporal.WithStaticHosts(hosts),
		temporal.WithLogger(logger),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithChainedFrontendGrpcInterceptors(disk.intercept),
		// Whoever has the certificate is the owner, and may do anything.
		temporal.WithTLSConfigFactory(mutualTLS{certificate}),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() }),
	)
	if err == nil {
		err = s.temporal.Start()
	}
	if err != nil {
		return nil, notices, fmt.Errorf("cannot start the embedded Temporal server: %w", err)
	}
	return s, notices, nil
}

func (s *server) Address() string { return s.address }

func (s *server) DiskFull() <-chan struct{} { return s.disk.full.Done() }

func (s *server) dial() (*grpc.ClientConn, error) {
	return grpc.NewClient(s.address, grpc.WithTransportCredentials(credentials.NewTLS(s.tls)))
}

func (s *server) Stop() (err error) {
	if s.stopUI != nil {
		err = s.stopUI()
	}
	return namingFullDisk(errors.Join(err, s.temporal.Stop(), s.store.close()))
}

func hostPort(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// claimPort checks a port beforehand, since Temporal ends the process if it cannot listen.
func claimPort(port int) (int, error) {
	if port == 0 {
		return freeport.MustGetFreePort(), nil
	}
	listener, err := listen(port)
	if err != nil {
		return 0, err
	}
	return port, listener.Close()
}

func listen(port int) (net.Listener, error) {
	listener, err := net.Listen("tcp", hostPort(port))
	if err != nil {
		return nil, diag.PortTaken.Errorf("cannot listen: %v", err).
			WithHint("Choose another port, or leave the flag out for a free one.")
	}
	return listener, nil
}
