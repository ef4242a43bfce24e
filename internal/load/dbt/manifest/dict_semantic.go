package manifest

import "github.com/moult/moult/internal/load/jinja"

func (n *Node) normalized(_ string, v jinja.Value) jinja.Value { return v }
