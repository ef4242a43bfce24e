MODEL (materialized incremental, incremental_mode microbatch, cursor order_date, batch_size 1d);
SELECT order_id, order_date FROM raw_orders
