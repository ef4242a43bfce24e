{% macro spark__type_numeric() %}decimal(28, 6){% endmacro %}
{% macro spark__any_value(expression) %}first({{ expression }}){% endmacro %}
{% macro spark__bool_or(expression) %}max({{ expression }}){% endmacro %}
{% macro spark__concat(fields) %}concat({{ fields | join(', ') }}){% endmacro %}
{% macro spark__safe_cast(field, type) %} try_cast({{ field }} as {{ type }}) {% endmacro %}
{% macro spark__escape_single_quotes(expression) %}{{ expression | replace("'", "\\'") }}{% endmacro %}

{% macro spark__array_append(array, new_element) %}concat({{ array }}, array({{ new_element }})){% endmacro %}
{% macro spark__array_concat(array_1, array_2) %}concat({{ array_1 }}, {{ array_2 }}){% endmacro %}
{% macro spark__array_construct(inputs, data_type) %}array({{ inputs | join(', ') }}){% endmacro %}

{% macro spark__current_timestamp() %}current_timestamp(){% endmacro %}
{% macro spark__date(year, month, day) %}make_date({{ year }}, {{ month }}, {{ day }}){% endmacro %}

{% macro spark__snapshot_hash_arguments(args) -%}
    md5({% for arg in args %}coalesce(cast({{ arg }} as string), ''){{ " || '|' || " if not loop.last }}{% endfor %})
{%- endmacro %}

{# For packages: fails the query where the function cannot convert a value. #}

{% macro assert_not_null(function, arg) -%}
    {{ return(adapter.dispatch('assert_not_null', 'dbt')(function, arg)) }}
{%- endmacro %}

{% macro spark__assert_not_null(function, arg) -%}
    {%- set result = function ~ '(' ~ arg ~ ')' -%}
    coalesce({{ result }}, nvl2({{ arg }}, assert_true({{ result }} is not null), null))
{%- endmacro %}
