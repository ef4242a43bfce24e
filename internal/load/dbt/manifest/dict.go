package manifest

import (
	"iter"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

const (
	identityKeys = "name resource_type package_name path original_file_path unique_id fqn "
	relationKeys = "database schema " + identityKeys + "alias checksum config tags description columns meta group " +
		"docs patch_path build_path unrendered_config created_at relation_name raw_code doc_blocks "
	codeKeys = relationKeys + "language refs sources metrics functions depends_on compiled_path contract "
)

// nodeKeys holds the keys of each kind of node in manifest.json, in dbt's order.
var nodeKeys = map[ResourceType][]string{
	Model: strings.Fields(codeKeys +
		"access constraints version latest_version deprecation_date primary_key time_spine"),
	Seed:      strings.Fields(relationKeys + "root_path depends_on"),
	Snapshot:  strings.Fields(codeKeys),
	Test:      strings.Fields(codeKeys),
	Analysis:  strings.Fields(codeKeys),
	Operation: strings.Fields(codeKeys + "index"),
	Function:  strings.Fields("returns " + codeKeys + "arguments"),
	Source: strings.Fields("database schema " + identityKeys + "source_name source_description loader identifier " +
		"quoting loaded_at_field loaded_at_query freshness external description columns meta source_meta tags " +
		"config patch_path unrendered_config relation_name created_at unrendered_database unrendered_schema " +
		"doc_blocks"),
	Exposure: strings.Fields(identityKeys + "type owner description label maturity meta tags config " +
		"unrendered_config url depends_on refs sources metrics created_at"),
	Metric: strings.Fields(identityKeys + "description label type type_params filter metadata time_granularity " +
		"meta tags config unrendered_config sources depends_on refs metrics created_at group"),
	SemanticModel: strings.Fields(identityKeys + "model node_relation description label defaults entities measures " +
		"dimensions metadata depends_on refs created_at config unrendered_config primary_entity group"),
	SavedQuery: strings.Fields(identityKeys + "query_params exports description label metadata config " +
		"unrendered_config group depends_on created_at refs tags"),
	UnitTest: strings.Fields("model given expect " + identityKeys + "description overrides depends_on config " +
		"checksum schema created_at versions version"),
}

var genericTestKeys = strings.Fields(codeKeys + "column_name file_key_name attached_node test_metadata")

// Dict is the node as `model`, `graph` and manifest.json show it. It is fresh at each call, so a template may change
// it. Its relation_name is None, because only an adapter can spell one: see HasRelation.
func (n *Node) Dict() *jinja.Dict {
	d := &jinja.Dict{}
	for key, value := range n.Fields() {
		value = jinja.ValueOf(value)
		// Only a value nested beyond Jinja's limit cannot be copied, and no template can reach its depths.
		if copied, err := jinja.Copy(value); err == nil {
			value = copied
		}
		d.Set(key, value)
	}
	return d
}

// Fields yields what Dict holds, without copying: the caller must change nothing. A value may also be a string,
// a []string or a []jinja.Value.
func (n *Node) Fields() iter.Seq2[string, jinja.Value] {
	keys := nodeKeys[n.Type]
	if n.Generic != nil {
		keys = genericTestKeys
	}
	return func(yield func(string, jinja.Value) bool) {
		for _, key := range keys {
			if !yield(key, n.field(key)) {
				return
			}
		}
	}
}

func (n *Node) field(key string) jinja.Value {
	if n.Extra != nil {
		if value, ok := n.Extra.Get(key); ok {
			return n.normalized(key, value)
		}
	}
	switch key {
	case "database":
		return orNone(n.Database)
	case "schema":
		return n.Schema
	case "name":
		return n.Name
	case "resource_type":
		return string(n.Type)
	case "package_name":
		return n.Package
	case "path":
		return n.Path
	case "original_file_path":
		return n.OriginalFilePath
	case "unique_id":
		return n.UniqueID
	case "fqn":
		return n.FQN
	case "alias", "identifier":
		return n.Alias
	case "checksum":
		return n.checksum()
	case "config":
		return orEmpty(n.Config)
	case "unrendered_config":
		return orEmpty(n.UnrenderedConfig)
	case "tags":
		return n.Tags
	case "description":
		if n.Type == SemanticModel || n.Type == SavedQuery {
			return orNone(n.Description)
		}
		return n.Description
	case "columns":
		columns := &jinja.Dict{}
		for _, c := range n.Columns {
			columns.Set(c.Name, c.dict())
		}
		return columns
	case "meta":
		return orEmpty(n.Meta)
	case "patch_path":
		return orNone(n.PatchPath)
	case "raw_code":
		return n.RawCode
	case "language":
		return n.Language
	case "source_name":
		return n.SourceName
	case "version":
		return n.Version
	case "latest_version":
		return n.LatestVersion
	case "constraints":
		return dicts(n.Constraints)
	case "refs", "sources", "functions", "depends_on":
		return n.edges(key)
	case "column_name", "file_key_name", "attached_node", "test_metadata":
		return n.Generic.field(key)
	}
	return n.fallback(key)
}

// fallback is the value of a key that Extra may hold and does not.
func (n *Node) fallback(key string) jinja.Value {
	switch key {
	case "group":
		return n.Setting(key)
	case "access":
		return orDefault(n.Setting(key), "protected")
	case "docs":
		return orDefault(n.Setting(key), NewDict("show", true, "node_color", nil))
	case "contract":
		contract, _ := n.Setting(key).(*jinja.Dict)
		return NewDict("enforced", jinja.Truth(Lookup(contract, "enforced")),
			"alias_types", orDefault(Lookup(contract, "alias_types"), true), "checksum", nil)
	case "quoting":
		return NewDict("database", nil, "schema", nil, "identifier", nil, "column", nil)
	case "created_at":
		return 0.0
	case "source_description", "loader":
		return ""
	case "source_meta", "type_params":
		return &jinja.Dict{}
	case "doc_blocks", "metrics", "primary_key", "arguments", "entities", "measures", "dimensions", "exports", "given":
		return []string(nil)
	}
	return nil
}

func (n *Node) checksum() jinja.Value {
	switch {
	case n.Type == UnitTest:
		return orNone(n.Checksum)
	case n.Checksum == "":
		return NewDict("name", "none", "checksum", "")
	case n.Type == Seed && n.Checksum == n.OriginalFilePath:
		return NewDict("name", "path", "checksum", n.Checksum)
	}
	return NewDict("name", "sha256", "checksum", n.Checksum)
}

func (n *Node) edges(key string) jinja.Value {
	var items []jinja.Value
	switch key {
	case "refs":
		for _, ref := range n.Refs {
			items = append(items, NewDict("name", ref.Name, "package", orNone(ref.Package), "version", ref.Version))
		}
	case "sources":
		for _, source := range n.Sources {
			items = append(items, jinja.NewList(source.Source, source.Table))
		}
	case "functions":
		for _, ref := range n.Functions {
			if ref.Package == "" {
				items = append(items, jinja.NewList(ref.Name))
			} else {
				items = append(items, jinja.NewList(ref.Package, ref.Name))
			}
		}
	default:
		if n.Type == Seed {
			return NewDict("macros", n.UsesMacros)
		}
		return NewDict("macros", n.UsesMacros, "nodes", n.DependsOn)
	}
	return items
}

func (g *GenericTest) field(key string) jinja.Value {
	switch key {
	case "column_name":
		return orNone(g.ColumnName)
	case "file_key_name":
		return orNone(g.FileKeyName)
	case "attached_node":
		return orNone(g.AttachedNode)
	}
	return NewDict("name", g.Name, "kwargs", orEmpty(g.Kwargs), "namespace", orNone(g.Namespace))
}

func (c *Column) dict() *jinja.Dict {
	var quote jinja.Value
	if c.Quote != nil {
		quote = *c.Quote
	}
	d := NewDict("name", c.Name, "description", c.Description, "meta", orEmpty(c.Meta), "data_type",
		orNone(c.DataType), "constraints", dicts(c.Constraints), "quote", quote,
		"config", NewDict("meta", orEmpty(c.Meta), "tags", c.Tags), "tags", c.Tags, "granularity", nil,
		"doc_blocks", jinja.NewList())
	for key, value := range orEmpty(c.Extra).All() {
		d.Set(Text(key), value)
	}
	return d
}
