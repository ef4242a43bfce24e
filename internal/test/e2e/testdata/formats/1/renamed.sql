MODEL (materialized incremental, unique_key order_id, cursor order_date, on_schema_change sync_all_columns);
SELECT order_id, order_date, amount AS net FROM raw_orders
