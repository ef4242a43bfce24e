{# The columns of relations and queries. #}

{% macro default__get_columns_in_relation(relation) -%}
    {{ return(adapter.get_columns_in_relation(relation)) }}
{%- endmacro %}

{% macro sql_convert_columns_in_relation(table) %}
    {% set columns = [] %}
    {% for row in table %}{% do columns.append(api.Column(*row)) %}{% endfor %}
    {{ return(columns) }}
{% endmacro %}

{% macro default__get_empty_subquery_sql(select_sql, select_sql_header=none) -%}
{{ select_sql_header ~ '\n' if select_sql_header }}select * from (
{{ select_sql }}
) as __dbt_sbq where false limit 0
{% endmacro %}

{% macro get_limit_subquery_sql(sql, limit) %}{{ return(dbt.get_limit_sql(sql, limit)) }}{% endmacro %}

{% macro default__get_limit_sql(sql, limit) %}
{{ sql }}
{% if limit is not none %}limit {{ limit }}{% endif %}
{% endmacro %}

{% macro default__get_columns_in_query(select_sql) %}
    {{ return(run_query(get_empty_subquery_sql(select_sql)).column_names | list if execute else []) }}
{% endmacro %}

{% macro get_column_schema_from_query(select_sql, select_sql_header=none) %}
    {{ return(adapter.get_column_schema_from_query(get_empty_subquery_sql(select_sql, select_sql_header))) }}
{% endmacro %}

{% macro default__alter_column_type(relation, column_name, new_column_type) -%}
    {% do adapter.alter_column_type(relation, column_name, new_column_type) %}
{%- endmacro %}

{% macro get_quoted_csv(column_names) -%}
    {% for name in column_names %}{{ adapter.quote(name) }}{{ ', ' if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro get_seed_column_quoted_csv(model, column_names) -%}
    {% for name in column_names -%}
        {{ adapter.quote_seed_column(name, model['config'].get('quote_columns')) }}{{ ', ' if not loop.last }}
    {%- endfor %}
{%- endmacro %}

{% macro diff_columns(source_columns, target_columns) %}
    {{ return(source_columns | rejectattr('name', 'in', target_columns | map(attribute='name') | list) | list) }}
{% endmacro %}

{% macro default__diff_column_data_types(source_columns, target_columns) %}
    {% set changes = [] %}
    {% for new in source_columns %}
        {% for old in target_columns if old.name == new.name %}
            {% if old.data_type != new.data_type and not new.can_expand_to(old) %}
                {% do changes.append({'column_name': old.name, 'new_type': new.data_type}) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {{ return(changes) }}
{% endmacro %}

{% macro default__get_true_sql() %} TRUE {% endmacro %}
