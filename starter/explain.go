package starter

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/base/diag"
)

func init() { register(groupHelp, explainCommand) }

func explainCommand(c *cli) *cobra.Command {
	var codes []cobra.Completion
	for _, entry := range diag.Entries() {
		codes = append(codes, cobra.CompletionWithDesc(string(entry.Code), entry.Title))
	}
	return &cobra.Command{
		Use:       "explain [CODE]",
		Short:     "Say what a code such as M110 means, or list them all",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: codes,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				c.result(map[string]any{"codes": diag.Entries()})
				for _, entry := range diag.Entries() {
					c.printf("%s  %s\n", entry.Code, entry.Title)
				}
				return nil
			}
			number, err := strconv.Atoi(strings.TrimLeft(args[0], "Mm"))
			entry, known := diag.Explain(diag.Code(fmt.Sprintf("M%03d", number)))
			if err != nil || !known {
				return diag.UnknownCode.Errorf("there is no code %s", args[0]).
					WithHint("`moult explain` lists the codes.")
			}
			c.result(entry)
			c.printf("%s  %s\n\n%s\n", entry.Code, entry.Title, wrapWords(entry.Explanation, 78))
			return nil
		},
	}
}

// wrapWords breaks lines at spaces, and keeps the breaks and the indentation that text has.
func wrapWords(text string, width int) string {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		for len(line) > width {
			cut := strings.LastIndexByte(line[:width+1], ' ')
			if cut <= 0 {
				break
			}
			lines, line = append(lines, line[:cut]), line[cut+1:]
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
