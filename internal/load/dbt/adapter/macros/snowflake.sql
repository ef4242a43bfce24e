{% macro snowflake__bool_or(expression) %}boolor_agg({{ expression }}){% endmacro %}
{% macro snowflake__array_construct(inputs, data_type) %}array_construct({{ inputs | join(', ') }}){% endmacro %}
{% macro snowflake__escape_single_quotes(expression) %}{{ expression | replace("'", "\\'") }}{% endmacro %}

{% macro snowflake__right(string_text, length_expression) %}
    case when {{ length_expression }} = 0 then '' else right({{ string_text }}, {{ length_expression }}) end
{%- endmacro %}

{% macro snowflake__cast(field, type) -%}
    {%- if type | upper in ('GEOGRAPHY', 'GEOMETRY') -%}
        to_{{ type | lower }}({{ field }})
    {%- else -%}
        cast({{ field }} as {{ type }})
    {%- endif -%}
{%- endmacro %}

{# TRY_CAST takes only strings, and gives no semi-structured type. #}
{% macro snowflake__safe_cast(field, type) -%}
    {%- if type | upper in ('GEOGRAPHY', 'GEOMETRY') -%}
        try_to_{{ type | lower }}({{ field }})
    {%- elif type | upper in ('VARIANT', 'ARRAY', 'OBJECT') -%}
        cast({{ field }} as {{ type }})
    {%- else -%}
        try_cast({{ dbt.string_literal(field) if field is number else field }} as {{ type }})
    {%- endif -%}
{%- endmacro %}

{% macro snowflake__current_timestamp() %}convert_timezone('UTC', current_timestamp()){% endmacro %}
{% macro snowflake__current_timestamp_backcompat() %} current_timestamp::{{ dbt.type_timestamp() }} {% endmacro %}

{% macro snowflake__current_timestamp_in_utc_backcompat() %}
    convert_timezone('UTC', {{ dbt.current_timestamp_backcompat() }})::{{ dbt.type_timestamp() }}
{% endmacro %}

{% macro snowflake__snapshot_get_time() %}to_timestamp_ntz({{ current_timestamp() }}){% endmacro %}
{% macro snowflake__snapshot_string_as_time(timestamp) %}to_timestamp_ntz('{{ timestamp }}'){% endmacro %}
