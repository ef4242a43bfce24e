package starter

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/report"
)

var (
	logFormats = []string{"default", "text", "debug", "json"}
	logLevels  = []string{"debug", "info", "warn", "error", "none"}
)

// startLog applies --log-format and --log-level.
func (c *cli) startLog(format, level string) error {
	format, level = strings.ToLower(cmp.Or(format, "default")), strings.ToLower(cmp.Or(level, "info"))
	switch {
	case !slices.Contains(logFormats, format):
		return diag.Usage.Errorf("there is no log format %s", format).WithHint("Use %s.", suggest.Choices(logFormats))
	case !slices.Contains(logLevels, level):
		return diag.Usage.Errorf("there is no log level %s", level).WithHint("Use %s.", suggest.Choices(logLevels))
	case level == "none":
	case c.quiet:
		level = "error"
	case c.verbose:
		level = "debug"
	}
	c.logLevel, c.verbose = artifact.Level(level), level == "debug"
	if c.quiet = !c.logs(artifact.LevelInfo); format == "json" {
		c.eventsOut, c.stdout = c.stdout, io.Discard
	}
	return nil
}

// logs reports whether --log-level lets a level through.
func (c *cli) logs(level artifact.Level) bool {
	return slices.Index(logLevels, string(level)) >= slices.Index(logLevels, string(cmp.Or(c.logLevel, "info")))
}

func levelOf(d diag.Diagnostic) artifact.Level {
	switch d.Severity {
	case diag.Error:
		return artifact.LevelError
	case diag.Warning:
		return artifact.LevelWarn
	}
	return artifact.LevelInfo
}

// events is the log of --log-format json, and nil without that flag. It starts with its first event.
func (c *cli) events() *artifact.Events {
	if c.eventsOut == nil || c.eventLog != nil {
		return c.eventLog
	}
	inv, info := &manifest.Invocation{ID: uuid.NewString()}, artifact.Info{Version: version(), Environ: os.Environ()}
	if c.loaded != nil {
		inv.ID, info = c.loaded.Invocation.ID, c.loaded.ArtifactInfo(version())
	}
	inv.ID = cmp.Or(c.runID, inv.ID)
	c.eventLog = artifact.NewEvents(c.eventsOut, c.logLevel, inv, info)
	return c.eventLog
}

// describeEvents tells a log that has started what has become known since.
func (c *cli) describeEvents() {
	if c.eventLog != nil {
		c.eventLog.Describe(cmp.Or(c.runID, c.loaded.Invocation.ID), c.loaded.ArtifactInfo(version()))
	}
}

func (c *cli) logDiagnostic(d diag.Diagnostic) {
	switch level := levelOf(d); {
	case d.Code == diag.MacroMessage && level == artifact.LevelInfo:
		c.events().Log(nil, cmp.Or(d.Rows, d.Message))
	case level == artifact.LevelError && d.Model == "":
		c.events().Failure(d.Error())
	default:
		c.events().Note(level, d.Error())
	}
}

// say prints a line about a command's progress, which --quiet leaves out.
func (c *cli) say(line string) {
	if events := c.events(); events != nil {
		events.Note(artifact.LevelInfo, line)
	} else if !c.quiet {
		c.printf("%s\n", report.Harmless(line))
	}
}

// emit prints lines of a command's result, whatever the level.
func (c *cli) emit(text string) {
	if events := c.events(); events != nil {
		events.Print(text)
	}
	c.printf("%s\n", harmlessLines(text))
}

func harmlessLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = report.Harmless(line)
	}
	return strings.Join(lines, "\n")
}

// logTemplate passes on what a template says. Scripts read that from standard output, as it is what a macro gives.
func (c *cli) logTemplate(level render.Level, message string) {
	message = c.secrets.Redact(message)
	switch {
	case level == render.Print && c.noPrint, level == render.Debug && !c.verbose:
	case level == render.Print:
		c.emit(message)
	case level == render.Warn:
		c.report(diag.MacroMessage.Warnf("%s", message))
	case c.events() != nil:
		c.events().Log(nil, message)
	case !c.quiet:
		c.printf("%s\n", harmlessLines(message))
	}
}
