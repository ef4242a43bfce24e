{# The names of a node's relation, its hooks, and settings that a flag can also give. #}

{% macro default__generate_database_name(custom_database_name=none, node=none) -%}
    {{ target.database if custom_database_name is none else custom_database_name }}
{%- endmacro %}

{% macro default__generate_schema_name(custom_schema_name=none, node=none) -%}
    {{ target.schema }}{% if custom_schema_name is not none %}_{{ custom_schema_name | trim }}{% endif %}
{%- endmacro %}

{% macro generate_schema_name_for_env(custom_schema_name, node) -%}
    {{ custom_schema_name | trim if target.name == 'prod' and custom_schema_name is not none else target.schema }}
{%- endmacro %}

{% macro default__generate_alias_name(custom_alias_name=none, node=none) -%}
    {%- if custom_alias_name -%}
        {{ custom_alias_name | trim }}
    {%- else -%}
        {{ node.name }}{% if node.version %}_v{{ node.version | replace('.', '_') }}{% endif %}
    {%- endif -%}
{%- endmacro %}

{% macro should_full_refresh() %}
    {% set setting = config.get('full_refresh') %}
    {{ return(flags.FULL_REFRESH if setting is none else setting) }}
{% endmacro %}

{% macro should_store_failures() %}
    {% set setting = config.get('store_failures') %}
    {{ return(flags.STORE_FAILURES if setting is none else setting) }}
{% endmacro %}

{% macro set_sql_header(config) %}{% do config.set('sql_header', caller()) %}{% endmacro %}

{% macro make_hook_config(sql, inside_transaction) %}
    {{ tojson({'sql': sql, 'transaction': inside_transaction}) }}
{% endmacro %}

{% macro before_begin(sql) %}{{ dbt.make_hook_config(sql, false) }}{% endmacro %}
{% macro in_transaction(sql) %}{{ dbt.make_hook_config(sql, true) }}{% endmacro %}
{% macro after_commit(sql) %}{{ dbt.make_hook_config(sql, false) }}{% endmacro %}
