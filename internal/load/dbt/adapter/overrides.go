package adapter

import (
	"slices"
	"strings"
)

// materializationMacros holds the macros through which dbt writes, and reads the catalog for its writes.
var materializationMacros = strings.Fields(`
	create_table_as get_create_table_as_sql create_view_as get_create_view_as_sql create_or_replace_view
	handle_existing_table get_create_sql get_replace_sql get_replace_table_sql get_replace_view_sql
	get_create_intermediate_sql get_create_backup_sql get_drop_backup_sql get_rename_intermediate_sql
	get_drop_sql drop_table drop_view drop_relation drop_relation_if_exists truncate_relation
	rename_relation get_rename_sql get_rename_table_sql get_rename_view_sql
	make_temp_relation make_intermediate_relation make_backup_relation
	create_schema drop_schema list_schemas check_schema_exists list_relations_without_caching get_columns_in_relation
	get_catalog get_catalog_relations get_relation_last_modified run_hooks

	get_merge_sql get_delete_insert_merge_sql get_insert_overwrite_merge_sql get_insert_into_sql
	get_merge_update_columns get_merge_unique_key_match incremental_validate_on_schema_change
	check_for_schema_changes process_schema_changes sync_column_schemas diff_column_data_types
	alter_column_type alter_relation_add_remove_columns

	get_create_materialized_view_as_sql get_alter_materialized_view_as_sql get_replace_materialized_view_sql
	get_rename_materialized_view_sql get_materialized_view_configuration_changes refresh_materialized_view
	drop_materialized_view can_clone_table create_or_replace_clone

	create_indexes get_create_index_sql get_drop_index_sql get_show_indexes_sql
	get_table_columns_and_constraints get_assert_columns_equivalent assert_columns_equivalent get_select_subquery
	get_column_names format_column

	apply_grants copy_grants should_revoke get_grant_sql get_revoke_sql get_show_grant_sql get_dcl_statement_list
	call_dcl_statements support_multiple_grantees_per_dcl_statement
	persist_docs alter_column_comment alter_relation_comment

	create_csv_table reset_csv_table load_csv_rows get_csv_sql get_batch_size get_binding_char

	snapshot_merge_sql snapshot_staging_table build_snapshot_table build_snapshot_staging_table create_columns
	post_snapshot snapshot_timestamp_strategy snapshot_check_strategy snapshot_check_all_get_existing_columns
	strategy_dispatch

	get_unit_test_sql get_fixture_sql get_expected_sql
`)

// OverridesNeverCalled reports whether name, with or without an adapter's prefix, is a built-in macro through which
// dbt's materializations write. moult does its own writing, so an override of such a macro changes no build.
func OverridesNeverCalled(name string) bool {
	if prefix, rest, ok := strings.Cut(name, "__"); ok {
		if prefix != "default" && prefix != "spark" && warehouses[prefix] == nil {
			return false
		}
		name = rest
	}
	isStrategy := strings.HasPrefix(name, "get_incremental_") && strings.HasSuffix(name, "_sql")
	return isStrategy || slices.Contains(materializationMacros, name)
}
