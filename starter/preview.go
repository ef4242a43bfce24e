package starter

import (
	"bytes"
	"encoding/json"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/dbt/manifest"
)

// preview holds the flags that compile and show share.
type preview struct{ inline, output string }

func (c *cli) previewFlags(cmd *cobra.Command) *preview {
	p, flags := &preview{}, pflag.NewFlagSet(forDbt, pflag.ContinueOnError)
	flags.StringVar(&p.inline, "inline", "", "dbt: a `template` to take in place of the project's nodes")
	flags.StringVar(&p.output, "output", "text", "dbt: the `form` of the result: text or json")
	flags.BoolVarP(&c.dbtFlags.FullRefresh, "full-refresh", "f", false,
		"dbt: render incremental models as for a first build")
	addForDbt(cmd.Flags(), flags)
	return p
}

func (p *preview) check(flags dbt.Flags) error {
	switch {
	case p.output != "text" && p.output != "json":
		return unusable{diag.Usage.Errorf("there is no output %s", p.output).WithHint("Use text or json.")}
	case p.inline != "" && (len(flags.Select) > 0 || flags.Selector != ""):
		return unusable{diag.Usage.Errorf("--inline takes the place of a selection").WithHint("Pass one of the two.")}
	}
	return nil
}

// printNode prints a node's rows or its SQL in dbt's forms. key is preview or compiled. Rows come in the form already.
func (c *cli) printNode(n *manifest.Node, key, text, output string) error {
	inline, message := n.Type == dbt.InlineType, text
	switch {
	case output == "json":
		document := struct {
			Node     string          `json:"node,omitempty"`
			Show     json.RawMessage `json:"show,omitempty"`
			Compiled *string         `json:"compiled,omitempty"`
		}{Compiled: &text}
		if !inline {
			document.Node = n.Name
		}
		if key == "preview" {
			document.Show, document.Compiled = json.RawMessage(text), nil
		}
		var indented bytes.Buffer
		encoded, err := marshal(document)
		if err == nil {
			err = json.Indent(&indented, bytes.TrimSpace(encoded), "", "  ")
		}
		if message = indented.String(); err != nil {
			return err
		}
	case c.quiet:
	case key == "preview" && inline:
		message = "Previewing inline node:\n" + text
	case key == "preview":
		message = "Previewing node '" + n.Name + "':\n" + text
	case inline:
		message = "Compiled inline node is:\n" + text
	default:
		message = "Compiled node '" + n.Name + "' is:\n" + text
	}
	if events := c.events(); events != nil {
		events.Shown(n, inline, key, text, output, message)
	}
	c.printf("%s\n", harmlessLines(message))
	return nil
}
