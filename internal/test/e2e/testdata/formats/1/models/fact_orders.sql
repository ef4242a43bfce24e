MODEL (materialized incremental, unique_key order_id, cursor order_date, on_schema_change sync_all_columns,
  migrate_from orders, columns (revenue (migrate_from amount)));
SELECT order_id, order_date, amount AS revenue FROM raw_orders
