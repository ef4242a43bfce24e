package worker

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/moult/moult/internal/protocol"
)

// Monitor logs and counts a worker's activities and builds, and answers health checks.
type Monitor struct {
	interceptor.WorkerInterceptorBase

	log      *slog.Logger
	draining atomic.Bool

	registry    *prometheus.Registry
	running     prometheus.Gauge
	ended       *prometheus.CounterVec
	seconds     *prometheus.HistogramVec
	rows        prometheus.Counter
	builds      *prometheus.CounterVec
	lastSuccess prometheus.Gauge
}

// NewMonitor returns a monitor that writes a record to log for each attempt.
func NewMonitor(log *slog.Logger) *Monitor {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics := promauto.With(registry)
	return &Monitor{
		log:      log,
		registry: registry,
		running: metrics.NewGauge(prometheus.GaugeOpts{
			Name: "moult_activities_running", Help: "Activities that are running now.",
		}),
		ended: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "moult_activities_total", Help: "Attempts at activities, by how they ended.",
		}, []string{"activity", "outcome"}),
		seconds: metrics.NewHistogramVec(prometheus.HistogramOpts{
			Name: "moult_activity_duration_seconds", Help: "How long attempts took.",
			Buckets: prometheus.ExponentialBuckets(0.01, 4, 10),
		}, []string{"activity"}),
		rows: metrics.NewCounter(prometheus.CounterOpts{
			Name: "moult_rows_written_total", Help: "Rows written to models.",
		}),
		builds: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "moult_builds_total", Help: "Builds that ended on this worker, by how.",
		}, []string{"outcome"}),
		lastSuccess: metrics.NewGauge(prometheus.GaugeOpts{
			Name: "moult_last_success_timestamp_seconds", Help: "When a build last succeeded on this worker.",
		}),
	}
}

// Draining makes the worker unready.
func (m *Monitor) Draining() { m.draining.Store(true) }

// Handler serves /healthz, /readyz and /metrics.
func (m *Monitor) Handler(c client.Client) http.Handler {
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) }
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		if m.draining.Load() {
			http.Error(w, "draining", http.StatusServiceUnavailable)
		} else if _, err := c.CheckHealth(ctx, nil); err != nil {
			http.Error(w, "cannot reach Temporal", http.StatusServiceUnavailable)
		} else {
			ok(w, r)
		}
	})
	return mux
}

// InterceptActivity is how the SDK calls a Monitor.
func (m *Monitor) InterceptActivity(
	_ context.Context, next interceptor.ActivityInboundInterceptor,
) interceptor.ActivityInboundInterceptor {
	return &monitoredActivity{interceptor.ActivityInboundInterceptorBase{Next: next}, m}
}

type monitoredActivity struct {
	interceptor.ActivityInboundInterceptorBase
	*Monitor
}

func (m *monitoredActivity) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	info := activity.GetInfo(ctx)
	name := info.ActivityType.Name
	log := m.log.With("activity", name, "attempt", info.Attempt).With(logAttributes(in.Args[0])...)
	log.DebugContext(ctx, "activity started")

	m.running.Inc()
	defer m.running.Dec()
	began := time.Now()
	result, err := m.Next.ExecuteActivity(ctx, in)
	took := time.Since(began)

	outcome, level := outcomeOf(err)
	m.ended.WithLabelValues(name, outcome).Inc()
	m.seconds.WithLabelValues(name).Observe(took.Seconds())
	if done, ok := result.(protocol.Result); ok && err == nil && done.Rows >= 0 {
		m.rows.Add(float64(done.Rows))
		log = log.With("rows", done.Rows)
	}
	log.With(causeOf(err)...).Log(ctx, level, "activity ended", "outcome", outcome, "duration_ms", took.Milliseconds())
	return result, err
}

// InterceptWorkflow is how the SDK calls a Monitor.
func (m *Monitor) InterceptWorkflow(
	_ workflow.Context, next interceptor.WorkflowInboundInterceptor,
) interceptor.WorkflowInboundInterceptor {
	return &monitoredBuild{interceptor.WorkflowInboundInterceptorBase{Next: next}, m}
}

type monitoredBuild struct {
	interceptor.WorkflowInboundInterceptorBase
	*Monitor
}

func (m *monitoredBuild) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	result, err := m.Next.ExecuteWorkflow(ctx, in)
	// The web UI's query replays a build that has ended.
	if workflow.IsReplaying(ctx) || workflow.IsContinueAsNewError(err) ||
		workflow.GetInfo(ctx).WorkflowType.Name != protocol.BuildWorkflow {
		return result, err
	}
	outcome, level := outcomeOf(err)
	m.builds.WithLabelValues(outcome).Inc()
	if err == nil {
		m.lastSuccess.SetToCurrentTime()
	}
	m.log.With(logAttributes(in.Args[0])...).With(causeOf(err)...).
		Log(context.Background(), level, "build ended", "outcome", outcome)
	return result, err
}

func causeOf(err error) []any {
	if app, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return []any{"error", app.Message()}
	}
	return nil
}

func logAttributes(input any) []any {
	switch input := input.(type) {
	case protocol.Step:
		return []any{"build", input.Build, "model", input.Model}
	case protocol.Batch:
		return []any{"build", input.Build, "models", input.Models}
	case protocol.Request:
		return []any{"build", input.Build}
	case protocol.Listing:
		return []any{"build", input.Build}
	default:
		return []any{"build", input}
	}
}

func outcomeOf(err error) (string, slog.Level) {
	app, classified := errors.AsType[*temporal.ApplicationError](err)
	switch {
	case err == nil:
		return "succeeded", slog.LevelInfo
	case temporal.IsCanceledError(err):
		return "cancelled", slog.LevelInfo
	case classified && app.NonRetryable():
		return "failed", slog.LevelError
	default:
		return "retried", slog.LevelWarn
	}
}
