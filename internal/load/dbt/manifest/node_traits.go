package manifest

import "github.com/moult/moult/internal/load/jinja"

// Setting is the value of a key of the node's config, or nil.
func (n *Node) Setting(key string) jinja.Value { return Lookup(n.Config, key) }

// Group is the name of the node's group, or "".
func (n *Node) Group() string { return Text(n.field("group")) }

// Access is a model's access: private, protected or public.
func (n *Node) Access() string { return Text(n.field("access")) }

// IsEphemeral reports whether the node is a model that is inlined in its readers.
func (n *Node) IsEphemeral() bool {
	return n.Type == Model && Text(n.Setting("materialized")) == "ephemeral"
}

// HasRelation reports whether dbt gives the node a relation_name.
func (n *Node) HasRelation() bool {
	switch n.Type {
	case Model, Seed, Snapshot, Source:
		return !n.IsEphemeral()
	case Test:
		return jinja.Truth(n.Setting("store_failures"))
	}
	return false
}
