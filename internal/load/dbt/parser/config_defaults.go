package parser

import (
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// The defaults, as manifest.json shows them. Nothing changes these values.
var (
	emptyList, emptyDict = jinja.NewList(), newDict()

	defaultDocs        = newDict("show", true, "node_color", nil)
	defaultMetaColumns = newDict("dbt_valid_to", nil, "dbt_valid_from", nil, "dbt_scd_id", nil,
		"dbt_updated_at", nil, "dbt_is_deleted", nil)

	namedConfig = newDict("enabled", true, "alias", nil, "schema", nil, "database", nil, "tags", emptyList,
		"meta", emptyDict, "group", nil, "static_analysis", nil)
	builtConfig = updated(namedConfig, newDict("materialized", "view", "incremental_strategy", nil, "batch_size", nil,
		"lookback", 1, "begin", nil, "persist_docs", emptyDict, "post-hook", emptyList, "pre-hook", emptyList,
		"quoting", emptyDict, "column_types", emptyDict, "full_refresh", nil, "unique_key", nil,
		"on_schema_change", "ignore", "on_configuration_change", "apply", "grants", emptyDict, "packages", emptyList,
		"docs", defaultDocs, "contract", newDict("enforced", false, "alias_types", true), "event_time", nil,
		"concurrent_batches", nil))
	semanticConfig = newDict("enabled", true, "group", nil, "meta", emptyDict)

	defaultConfigs = map[manifest.ResourceType]*jinja.Dict{
		manifest.Model:     updated(builtConfig, newDict("access", "protected", "freshness", nil)),
		manifest.Analysis:  builtConfig,
		manifest.Operation: builtConfig,
		manifest.Seed: updated(builtConfig, newDict("materialized", "seed", "delimiter", ",",
			"quote_columns", nil)),
		manifest.Snapshot: updated(builtConfig, newDict("materialized", "snapshot", "strategy", nil,
			"target_schema", nil, "target_database", nil, "updated_at", nil, "check_cols", nil,
			"snapshot_meta_column_names", defaultMetaColumns, "dbt_valid_to_current", nil)),
		manifest.Function: updated(builtConfig, newDict("materialized", "function", "type", "scalar",
			"volatility", nil, "runtime_version", nil, "entry_point", nil)),
		manifest.Test: updated(namedConfig, newDict("schema", "dbt_test__audit", "materialized", "test",
			"severity", "ERROR", "store_failures", nil, "store_failures_as", nil, "where", nil, "limit", nil,
			"fail_calc", "count(*)", "warn_if", "!= 0", "error_if", "!= 0")),
		manifest.UnitTest: newDict("tags", emptyList, "meta", emptyDict, "enabled", true, "static_analysis", nil),
		manifest.Source: newDict("enabled", true, "event_time", nil, "freshness", defaultFreshness,
			"loaded_at_field", nil, "loaded_at_query", nil, "meta", emptyDict, "tags", emptyList,
			"static_analysis", nil),
		manifest.Exposure:      newDict("enabled", true, "tags", emptyList, "meta", emptyDict),
		manifest.Metric:        semanticConfig,
		manifest.SemanticModel: semanticConfig,
		manifest.SavedQuery: updated(semanticConfig,
			newDict("export_as", nil, "schema", nil, "cache", newDict("enabled", false))),
	}

	noThreshold      = newDict("count", nil, "period", nil)
	defaultFreshness = newDict("warn_after", noThreshold, "error_after", noThreshold, "filter", nil)
)
