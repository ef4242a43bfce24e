package artifact

import (
	"encoding/json"

	"github.com/moult/moult/internal/load/dbt/manifest"
)

// StateNode is a node of manifest.json.
type StateNode struct {
	UniqueID         string                `json:"unique_id"`
	Type             manifest.ResourceType `json:"resource_type"`
	Name             string                `json:"name"`
	Package          string                `json:"package_name"`
	Path             string                `json:"path"`
	OriginalFilePath string                `json:"original_file_path"`
	Database         string                `json:"database"`
	Schema           string                `json:"schema"`
	// Alias is a source's identifier.
	Alias        string `json:"alias"`
	RelationName string `json:"relation_name"`
	// CompiledSQL is empty if no file has it. CompiledFrom is that file, from the state's folder. Only the SQL
	// in ManifestFile is surely of this node's raw code: the other files may be older.
	CompiledSQL  string `json:"compiled_code"`
	CompiledFrom string `json:"-"`

	Materialized string   `json:"-"`
	DependsOn    []string `json:"-"`

	raw json.RawMessage
}

// UnmarshalJSON keeps the text, for Fields.
func (n *StateNode) UnmarshalJSON(data []byte) error {
	type plain StateNode
	node := struct {
		*plain
		Identifier string
		Config     struct{ Materialized string }
		Edges      struct{ Nodes []string } `json:"depends_on"`
	}{plain: (*plain)(n)}
	if err := json.Unmarshal(data, &node); err != nil {
		return err
	}
	n.Materialized, n.DependsOn, n.raw = node.Config.Materialized, node.Edges.Nodes, append(n.raw, data...)
	if n.Type == manifest.Source {
		n.Alias = node.Identifier
	}
	return nil
}

// Fields gives all of the node's keys, as encoding/json decodes them.
func (n *StateNode) Fields() map[string]any { return decode(n.raw) }

// FieldsOf is StateNode.Fields for a node of the present project, so that the two can be compared.
func FieldsOf(n *manifest.Node) map[string]any { return decode(appendJSON(nil, object(n.Fields()))) }

func decode(data []byte) (fields map[string]any) {
	_ = json.Unmarshal(data, &fields) // the text was decoded before, or encoded here
	return fields
}
