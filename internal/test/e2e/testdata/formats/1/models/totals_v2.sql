MODEL (version 2, materialized view);
SELECT count(*) AS n FROM log
