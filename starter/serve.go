package starter

import (
	"context"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/ide/web"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/report"
)

func init() { register(groupChange, serveCommand) }

func serveCommand(c *cli) *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Edit the project in a browser, with F2 to rename a column",
		Long: `Serve the editor and its HTTP API.

Without tokens it listens on loopback only. With MOULT_WRITE_TOKEN, MOULT_READ_TOKEN
or both set, it may listen anywhere, and each call needs one as a bearer token.`,
		Example: `  moult serve
  MOULT_WRITE_TOKEN=secret moult serve --addr 0.0.0.0:3000`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.serveEditor(cmd.Context(), address) },
	}
	cmd.Flags().StringVar(&address, "addr", "127.0.0.1:3000", "listen on this `host:port`; port 0 picks a free one")
	return cmd
}

func (c *cli) serveEditor(ctx context.Context, address string) error {
	if request, isDbt := c.dbtRequest(); isDbt {
		return diag.Unsupported.Errorf("the editor needs a native project, and %s is a dbt project", request.Root)
	}
	cfg, err := c.loadConfig()
	if err != nil {
		return err
	}
	tokens := web.Tokens{Read: os.Getenv("MOULT_READ_TOKEN"), Write: os.Getenv("MOULT_WRITE_TOKEN")}
	listener, err := web.Listen(address, tokens)
	if err != nil {
		return err
	}
	var reporting sync.Mutex
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	server.Handler = web.New(web.Options{
		Settings: c.configRequest(),
		Tokens:   tokens,
		OpenWarehouse: func(ctx context.Context, cfg *settings.Config) (adapters.Warehouse, error) {
			return c.openWarehouse(ctx, cfg, readOnly)
		},
		Report: func(found diag.List) {
			reporting.Lock()
			defer reporting.Unlock()
			c.report(found...)
		},
	})
	url := "http://" + listener.Addr().String()
	c.printf("Editing %s at %s (Ctrl+C stops it)\n", report.Harmless(cfg.Name), url)
	c.resultNow(map[string]string{"url": url})

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// A write that is under way may finish. One that is cut short is undone by the next command.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
