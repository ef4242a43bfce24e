MODEL (materialized snapshot, unique_key id, snapshot_strategy check, check_columns [tier]);
SELECT id, tier FROM raw_plans
