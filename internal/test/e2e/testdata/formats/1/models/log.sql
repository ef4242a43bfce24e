MODEL (materialized incremental, incremental_strategy append, cursor order_id, columns (order_id (audits [unique])));
SELECT order_id FROM daily
