package embedded

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	uiapi "github.com/temporalio/ui-server/v2/server/api"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	uiroute "github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"

	"github.com/moult/moult/worker"
)

// ServeUI serves Temporal's web UI to whoever has the link that it returns.
func (s *server) ServeUI(port int) (string, error) {
	conn, err := s.dial()
	if err != nil {
		return "", err
	}
	routes, err := uiRoutes(conn)
	if err != nil {
		return "", errors.Join(err, conn.Close())
	}
	listener, err := listen(port)
	if err != nil {
		return "", errors.Join(err, conn.Close())
	}
	guard := uiGuard{token: rand.Text(), port: listener.Addr().(*net.TCPAddr).Port, next: routes}
	web := &http.Server{Handler: http.NewCrossOriginProtection().Handler(guard), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = web.Serve(listener) }() // it ends only when it is closed
	s.stopUI = func() error { return errors.Join(web.Close(), conn.Close()) }
	return guard.link(), nil
}

// uiRoutes puts the web UI together from its parts, since its own server would listen with no guard.
func uiRoutes(conn *grpc.ClientConn) (http.Handler, error) {
	settings, err := uiconfig.NewConfigProviderWithRefresh(&uiconfig.Config{
		EnableUI: true, DefaultNamespace: worker.LocalNamespace, DisableNewsFetch: true,
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err == nil {
		assets, err = fs.Sub(assets, "local")
	}
	if err != nil {
		return nil, err
	}
	routes := echo.New()
	routes.Use(middleware.Secure())
	api := routes.Group("/api/v1")
	api.GET("/settings", uiapi.GetSettings(settings))
	api.GET(uiapi.WorkflowRawHistoryUrl, uiapi.WorkflowRawHistoryHandler(workflowservice.NewWorkflowServiceClient(conn)))
	api.Any("/*", uiapi.TemporalAPIHandler(settings, nil, conn))
	uiroute.SetRenderRoute(routes, "/")
	return routes, uiroute.SetUIRoutes(routes, "", assets, settings)
}
