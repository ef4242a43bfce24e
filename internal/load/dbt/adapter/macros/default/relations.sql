{# Finding, naming, making and dropping relations, for a project's own hooks and operations. #}

{% macro load_cached_relation(relation) %}{{ return(adapter.load_relation(relation)) }}{% endmacro %}
{% macro load_relation(relation) %}{{ return(load_cached_relation(relation)) }}{% endmacro %}

{% macro default__get_or_create_relation(database, schema, identifier, type) %}
    {% set found = adapter.get_relation(database, schema, identifier) %}
    {{ return([found is not none, found or api.Relation.create(database, schema, identifier, type)]) }}
{% endmacro %}

{% macro default__list_relations_without_caching(schema_relation) %}
    {{ return(adapter.get_relations_table(schema_relation)) }}
{% endmacro %}

{% macro default__information_schema_name(database) -%}
    {{ database ~ '.' if database }}INFORMATION_SCHEMA
{%- endmacro %}

{% macro default__list_schemas(database) %}
    {{ return(run_query('select schema_name from ' ~ information_schema_name(database) ~ '.SCHEMATA')) }}
{% endmacro %}

{% macro default__check_schema_exists(information_schema, schema) %}
    {% set exists = adapter.check_schema_exists(information_schema.database or none, schema) %}
    {{ return(run_query('select ' ~ exists | int ~ ' as ' ~ adapter.quote('count'))) }}
{% endmacro %}

{% macro default__make_intermediate_relation(base_relation, suffix='__dbt_tmp') %}
    {{ return(dbt.make_relation_with_suffix(base_relation, suffix)) }}
{% endmacro %}

{% macro default__make_temp_relation(base_relation, suffix='__dbt_tmp') %}
    {{ return(dbt.make_relation_with_suffix(base_relation, suffix)) }}
{% endmacro %}

{% macro default__make_backup_relation(base_relation, backup_relation_type, suffix='__dbt_backup') %}
    {{ return(dbt.make_relation_with_suffix(base_relation, suffix).incorporate(type=backup_relation_type)) }}
{% endmacro %}

{# The name gives way to the suffix where the warehouse would cut the end off. #}
{% macro make_relation_with_suffix(base_relation, suffix) %}
    {% set name = base_relation.identifier %}
    {% if base_relation.relation_max_name_length is defined %}
        {% set name = name[:base_relation.relation_max_name_length() - suffix | length] %}
    {% endif %}
    {{ return(base_relation.replace_path(identifier=name ~ suffix)) }}
{% endmacro %}

{% macro default__create_table_as(temporary, relation, compiled_code, language='sql') %}
    {% if language != 'sql' %}{{ exceptions.raise_compiler_error('moult runs SQL only, not ' ~ language) }}{% endif %}
    {{ config.get('sql_header') or '' }}
    {%- set unlogged = adapter.type() == 'postgres' and config.get('unlogged') %}
    create {{ 'temporary' if temporary else 'unlogged' if unlogged }} table
    {{ relation.include(database=not temporary, schema=not temporary).render() }} as (
{{ compiled_code }}
    );
{% endmacro %}

{% macro default__create_view_as(relation, sql) %}
    {{ config.get('sql_header') or '' }}
    create view {{ relation.render() }} as (
{{ sql }}
    );
{% endmacro %}

{% macro default__get_create_table_as_sql(temporary, relation, sql) -%}
    {{ create_table_as(temporary, relation, sql) }}
{%- endmacro %}

{% macro default__get_create_view_as_sql(relation, sql) %}{{ create_view_as(relation, sql) }}{% endmacro %}

{% macro default__drop_table(relation) %}drop table if exists {{ relation.render() }} cascade{% endmacro %}
{% macro default__drop_view(relation) %}drop view if exists {{ relation.render() }} cascade{% endmacro %}

{% macro default__get_drop_sql(relation) -%}
    drop {{ relation.type | replace('_', ' ') }} if exists {{ relation.render() }} cascade
{%- endmacro %}

{% macro default__create_schema(relation) %}{% do adapter.create_schema(relation) %}{% endmacro %}
{% macro default__drop_schema(relation) %}{% do adapter.drop_schema(relation) %}{% endmacro %}
{% macro default__drop_relation(relation) %}{% do adapter.drop_relation(relation) %}{% endmacro %}
{% macro default__truncate_relation(relation) %}{% do adapter.truncate_relation(relation) %}{% endmacro %}

{% macro default__drop_schema_named(schema_name) -%}
    {% do adapter.drop_schema(api.Relation.create(schema=schema_name)) %}
{%- endmacro %}

{% macro drop_relation_if_exists(relation) -%}
    {% if relation is not none %}{% do adapter.drop_relation(relation) %}{% endif %}
{%- endmacro %}

{% macro default__rename_relation(from_relation, to_relation) -%}
    {% do adapter.rename_relation(from_relation, to_relation) %}
{%- endmacro %}
