package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/moult/moult/worker"
)

// listening asks the kernel for the process's own TCP ports, which must all be on 127.0.0.1.
func (p *process) listening() (addresses []string) {
	s := p.site
	s.t.Helper()
	proc := fmt.Sprint("/proc/", p.cmd.Process.Pid)
	files, err := filepath.Glob(proc + "/fd/*")
	if s.must(err); len(files) == 0 {
		s.t.Skip("this system has no /proc")
	}
	own := map[string]bool{}
	for _, file := range files {
		target, _ := os.Readlink(file) // it may have been closed since
		own[target] = true
	}
	for _, table := range []string{"tcp", "tcp6"} {
		sockets, _ := os.ReadFile(proc + "/net/" + table) // IPv6 may be off
		for line := range strings.Lines(string(sockets)) {
			const stateListen, loopback = "0A", "0100007F"
			if fields := strings.Fields(line); fields[3] == stateListen && own["socket:["+fields[9]+"]"] {
				host, hexPort, _ := strings.Cut(fields[1], ":")
				equal(s.t, host, loopback)
				port, err := strconv.ParseUint(hexPort, 16, 16)
				s.must(err)
				addresses = append(addresses, fmt.Sprint("127.0.0.1:", port))
			}
		}
	}
	return addresses
}

// answers reports whether a call gets through to a gRPC service.
func (s *site) answers(address string, with credentials.TransportCredentials) bool {
	s.t.Helper()
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(with))
	s.must(err)
	defer func() { s.must(conn.Close()) }()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	_, err = grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	return status.Code(err) != codes.Unavailable
}

func (s *site) ownerTLS() *tls.Config {
	s.t.Helper()
	config, err := worker.LocalTLS(filepath.Join(s.dir, ".moult/temporal/target-dev"))
	s.must(err)
	return config
}

func (s *site) admitsOnlyTheOwner(address string, stranger tls.Certificate) {
	s.t.Helper()
	owner := s.ownerTLS()
	anonymous, impostor := owner.Clone(), owner.Clone()
	anonymous.Certificates, impostor.Certificates = nil, []tls.Certificate{stranger}
	equal(s.t, s.answers(address, credentials.NewTLS(owner)), true)
	equal(s.t, s.answers(address, insecure.NewCredentials()), false)
	equal(s.t, s.answers(address, credentials.NewTLS(anonymous)), false)
	equal(s.t, s.answers(address, credentials.NewTLS(impostor)), false)
}

func TestEveryPortIsItsOwners(t *testing.T) {
	t.Parallel()
	s := newSite(t, ledgerProject)
	s.run(0, "runs")
	// The certificate of an earlier run is as good as another user's.
	stranger := s.ownerTLS().Certificates[0]

	s.sql("UPDATE pause SET ms = 600000")
	build := s.start("build")
	build.says(`^built +ledger`)
	ports := build.listening()
	equal(t, len(ports), 3)
	for _, address := range ports {
		s.admitsOnlyTheOwner(address, stranger)
	}
	build.signal(os.Interrupt).exits(130)

	dev := s.start("dev")
	link, err := url.Parse(dev.says(`Web UI: +(\S+)\n`))
	s.must(err)
	ports = dev.listening()
	equal(t, len(ports), 4)
	for _, address := range ports {
		if address != link.Host {
			s.admitsOnlyTheOwner(address, stranger)
		}
	}
	s.checkWebUI(link)

	t.Run("the printed temporal command", func(t *testing.T) {
		program := need(t, "temporal", "install Temporal's CLI, for example conda-forge's temporalio-cli")
		s := s.with()
		s.t = t
		s.spawn(program, strings.Fields(dev.says(`^ +temporal (.*)\n`))...).exits(0).says("moult:shop:dev")
	})
}

func (s *site) checkWebUI(link *url.URL) {
	s.t.Helper()
	owner := newBrowser()
	ask := func(browser *http.Client, method, address string, headers ...string) int {
		request, err := http.NewRequestWithContext(s.t.Context(), method, address, strings.NewReader("{}"))
		s.must(err)
		for i := 0; i < len(headers); i += 2 {
			request.Header.Set(headers[i], headers[i+1])
		}
		request.Host = request.Header.Get("Host")
		response, err := browser.Do(request)
		s.must(err)
		s.must(response.Body.Close())
		return response.StatusCode
	}
	workflows := "http://" + link.Host + "/api/v1/namespaces/default/workflows"
	cancel := workflows + "/moult:shop:dev/cancel"
	equal(s.t, ask(owner, http.MethodGet, link.String()), http.StatusOK)
	equal(s.t, ask(owner, http.MethodGet, workflows), http.StatusOK)
	equal(s.t, ask(owner, http.MethodPost, cancel, "Sec-Fetch-Site", "same-origin"), http.StatusOK)

	equal(s.t, ask(owner, http.MethodPost, cancel, "Sec-Fetch-Site", "same-site"), http.StatusForbidden)
	equal(s.t, ask(owner, http.MethodGet, link.String(), "Host", net.JoinHostPort("moult.example", link.Port())),
		http.StatusForbidden)
	for _, address := range []string{"http://" + link.Host, workflows, workflows + "?token=", workflows + "?token=guess"} {
		equal(s.t, ask(newBrowser(), http.MethodGet, address), http.StatusUnauthorized)
	}
	equal(s.t, ask(newBrowser(), http.MethodPost, cancel, "Cookie", "moult_ui_"+link.Port()+"=guess"),
		http.StatusUnauthorized)
}
