SELECT count(*) AS orders FROM log
