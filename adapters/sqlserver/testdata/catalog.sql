-- SQL Server's catalog views and functions over DuckDB's. An object's id is its quoted name.
SET GLOBAL TimeZone = 'UTC';
SET GLOBAL default_transaction_invalidation_policy = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE';
SET GLOBAL legacy_disable_null_type = true;
CREATE SCHEMA sys;
CREATE SCHEMA dbo;

CREATE MACRO id_of(s, n) AS lower('[' || replace(s, ']', ']]') || '].[' || replace(n, ']', ']]') || ']');
CREATE MACRO type_names() AS ['bit', 'tinyint', 'smallint', 'int', 'bigint', 'real', 'float', 'date', 'datetime2', 'datetimeoffset', 'nvarchar', 'decimal'];
CREATE MACRO type_name(id) AS type_names()[id];

CREATE VIEW sys.schemas AS SELECT DISTINCT lower(schema_name) AS name, name AS schema_id FROM duckdb_schemas();

CREATE VIEW sys.objects AS
SELECT id_of(schema_name, table_name) AS object_id, table_name AS name, lower(schema_name) AS schema_id, 'U' AS type, 'USER_TABLE' AS type_desc, comment
FROM duckdb_tables()
UNION ALL SELECT id_of(schema_name, view_name), view_name, lower(schema_name), 'V', 'VIEW', comment FROM duckdb_views() WHERE NOT internal;

CREATE VIEW sys.columns AS
SELECT id_of(schema_name, table_name) AS object_id, column_name AS name, column_index AS column_id, is_nullable, NULL AS collation_name,
  coalesce(comment, MAP {
    'BOOLEAN': 'bit', 'UTINYINT': 'tinyint', 'INTEGER': 'int', 'HUGEINT': 'bigint', 'FLOAT': 'real', 'DOUBLE': 'float',
    'TIMESTAMP': 'datetime2(6)', 'TIMESTAMP WITH TIME ZONE': 'datetimeoffset(6)', 'VARCHAR': 'nvarchar(max)'
  }[data_type], lower(data_type)) AS declared,
  list_position(type_names(), split_part(declared, '(', 1)) AS system_type_id, system_type_id AS user_type_id,
  regexp_extract_all(declared, '\(.*')[1].regexp_extract_all('\d+')::INTEGER[] AS sizes,
  sizes[1] AS "precision", sizes[-1] AS scale, coalesce(2 * sizes[1], -1) AS max_length
FROM duckdb_columns() WHERE NOT internal;

CREATE MACRO object_id(full_name) AS (SELECT min(found.object_id) FROM sys.objects AS found WHERE ends_with(lower(full_name), found.object_id));
CREATE MACRO object_definition(id) AS (SELECT min(comment) FROM sys.objects WHERE object_id = id);
CREATE MACRO schema_id(wanted) AS (SELECT min(name) FROM sys.schemas WHERE name = lower(wanted));
CREATE MACRO switchoffset(moment, zone) AS moment;

-- There is one user, who may do everything.
CREATE MACRO db_name() AS 'shop';
CREATE MACRO quotename(name) AS name;
CREATE MACRO has_perms_by_name(securable, class, permission) AS 1, (securable, class, permission, part, part_class) AS 1;
