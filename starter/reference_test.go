package starter

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/parse"
)

const (
	referencePath   = "../docs/reference.md"
	generatedMarker = "<!-- The rest is written by: go test ./starter -run TestReference -update -->\n"
)

var updateReference = flag.Bool("update", false, "rewrite the commands and codes in "+referencePath)

func readReference(t *testing.T) (written, generated string) {
	t.Helper()
	data, err := os.ReadFile(referencePath)
	if err != nil {
		t.Fatal(err)
	}
	written, generated, _ = strings.Cut(string(data), generatedMarker)
	return written, generated
}

func TestReferenceHasEveryCommandFlagAndCode(t *testing.T) {
	var page strings.Builder
	root := rootCommand(&cli{})
	root.InitDefaultCompletionCmd()
	page.WriteString("\n## Commands\n\nEvery command takes these flags.\n")
	writeFlags(&page, root)
	writeCommands(&page, root)
	page.WriteString("\n## Codes\n\n`moult explain CODE` prints the same.\n\n| Code | Title | Explanation " +
		"|\n|---|---|---|\n")
	for _, entry := range diag.Entries() {
		fmt.Fprintf(&page, "| %s | %s | %s |\n", entry.Code, tableCell(entry.Title), tableCell(entry.Explanation))
	}
	switch written, generated := readReference(t); {
	case *updateReference:
		if err := os.WriteFile(referencePath, []byte(written+generatedMarker+page.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	case generated != page.String():
		t.Error("docs/reference.md is out of date; run go test ./starter -run TestReference -update")
	}
}

func writeCommands(page *strings.Builder, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		fmt.Fprintf(page, "\n### `%s %s`\n\n%s.", parent.CommandPath(), cmd.Use, cmd.Short)
		if len(cmd.Aliases) > 0 {
			fmt.Fprintf(page, " Also `%s`.", strings.Join(cmd.Aliases, "`, `"))
		}
		page.WriteString("\n")
		if other := cmd.Annotations["flags"]; other != "" {
			fmt.Fprintf(page, "\nIt takes the flags of `%s`.\n", other)
		} else {
			writeFlags(page, cmd)
		}
		if cmd.Name() != "completion" {
			writeCommands(page, cmd)
		}
	}
}

func writeFlags(page *strings.Builder, cmd *cobra.Command) {
	heading := "\n| Flag | Meaning |\n|---|---|\n"
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		spelling := "`" + strings.TrimSpace("--"+f.Name+" "+strings.ToUpper(value)) + "`"
		if f.Shorthand != "" {
			spelling += ", `-" + f.Shorthand + "`"
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
			usage += " (default: " + f.DefValue + ")"
		}
		fmt.Fprintf(page, "%s| %s | %s |\n", heading, spelling, tableCell(usage))
		heading = ""
	})
}

var markdownEscapes = strings.NewReplacer("*", `\*`, "<", `\<`, "__", `\_\_`, "_moult_", `\_moult\_`, "$", `\$`)

// tableCell escapes what Markdown would take for its own, outside backquotes.
func tableCell(text string) string {
	parts := strings.Split(strings.Join(strings.Fields(text), " "), "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = markdownEscapes.Replace(parts[i])
	}
	return strings.ReplaceAll(strings.Join(parts, "`"), "|", `\|`)
}

var (
	knownKeys = regexp.MustCompile(`The keys here are (.*)\.`)
	firstCell = regexp.MustCompile("(?m)^\\| (`.*?`) \\|")
)

// The answer to an unknown key lists those that moult takes in its place.
func TestReferenceHasEveryKey(t *testing.T) {
	parts := Parts{Adapters: []adapters.Adapter{adaptertest.Offline("duckdb", parse.DuckDB, adapters.Capabilities{})}}
	written, _ := readReference(t)
	for section, unknown := range map[string][2]string{
		"Settings":  {"moult.yaml", "qqq: 1"},
		"Target":    {"moult.yaml", "targets: {dev: {qqq: 1}}"},
		"Retention": {"moult.yaml", "retention: {qqq: 1}"},
		"Temporal":  {"moult.yaml", "temporal: {qqq: 1}"},
		"Model":     {"models/m.sql", "MODEL (qqq 1); SELECT 1"},
		"Entry":     {"models/m.yml", "models: [{name: m, qqq: 1}]"},
		"Column":    {"models/m.yml", "models: [{name: m, columns: [{name: c, qqq: 1}]}]"},
		"Schema":    {"schemas/s.sql", "SCHEMA (name s, qqq 1);"},
		"Seed":      {"seeds/s.yml", "seeds: [{name: s, qqq: 1}]"},
		"Source":    {"sources/s.yml", "sources: [{name: t, qqq: 1}]"},
	} {
		root := t.TempDir()
		for name, text := range map[string]string{
			"moult.yaml": "", "models/m.sql": "SELECT 1", "seeds/s.csv": "a", unknown[0]: unknown[1],
		} {
			if err := createFile(filepath.Join(root, name), []byte(text)); err != nil {
				t.Fatal(err)
			}
		}
		var output strings.Builder
		run(t.Context(), parts, []string{"compile", "-C", root}, nil, &output, &output)
		match := knownKeys.FindStringSubmatch(output.String())
		if match == nil {
			t.Fatalf("%s: got %s", section, &output)
		}
		_, table, _ := strings.Cut(written, "## "+section+" keys\n")
		table, _, _ = strings.Cut(table, "\n#")
		var listed []string
		for _, cell := range firstCell.FindAllStringSubmatch(table, -1) {
			listed = append(listed, strings.Split(strings.ReplaceAll(cell[1], "`", ""), ", ")...)
		}
		if taken := slices.Sorted(strings.SplitSeq(match[1], ", ")); !slices.Equal(taken,
			slices.Sorted(slices.Values(listed))) {
			t.Errorf("%s keys: moult takes %v, and the page lists %v", section, taken, listed)
		}
	}
}
