{% macro postgres__any_value(expression) %}min({{ expression }}){% endmacro %}

{% macro postgres__equals(expr1, expr2) -%}
    {%- if adapter.behavior.enable_truthy_nulls_equals_macro %}
    ({{ expr1 }} IS NOT DISTINCT FROM {{ expr2 }})
    {% else -%}
    ({{ expr1 }} = {{ expr2 }})
    {%- endif -%}
{%- endmacro %}

{# From the end, dbt counts the characters of the delimiters and not the delimiters. The values must be dbt's. #}
{% macro postgres__split_part(string_text, delimiter_text, part_number) %}
    split_part({{ string_text }}, {{ delimiter_text }},
        {%- if part_number is number and part_number < 0 %}
        length({{ string_text }}) - length(replace({{ string_text }}, {{ delimiter_text }}, '')) + 2 +
        {%- endif %} {{ part_number }})
{% endmacro %}

{% macro postgres__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
    {%- set order = order_by_clause or '' -%}
    {%- if limit_num -%}
        array_to_string((array_agg({{ measure }} {{ order }}))[1:{{ limit_num }}], {{ delimiter_text }})
    {%- else %} string_agg({{ measure }}, {{ delimiter_text }} {{ order }})
    {%- endif -%}
{%- endmacro %}

{% macro postgres__current_timestamp() %}now(){% endmacro %}
{% macro postgres__current_timestamp_backcompat() %} current_timestamp::{{ dbt.type_timestamp() }} {% endmacro %}

{% macro postgres__current_timestamp_in_utc_backcompat() %}
    (current_timestamp at time zone 'utc')::{{ dbt.type_timestamp() }}
{% endmacro %}

{% macro postgres__last_day(date, datepart) %}{{ dbt.default_last_day(date, datepart, true) }}{% endmacro %}

{% macro postgres__dateadd(datepart, interval, from_date_or_timestamp) %}
    {{ from_date_or_timestamp }} + ((interval '1 {{ datepart }}') * ({{ interval }}))
{% endmacro %}

{# Counts the boundaries crossed: those of a coarser unit, scaled, plus the difference within that unit. #}
{% macro postgres__datediff(first_date, second_date, datepart) %}
    {%- set within = {
        'quarter': ('year', 4), 'month': ('year', 12), 'hour': ('day', 24), 'minute': ('hour', 60),
        'second': ('minute', 60), 'millisecond': ('minute', 60000), 'microsecond': ('minute', 60000000),
    } %}
    {%- set type = 'date' if datepart in ('year', 'quarter', 'month', 'day') else 'timestamp' %}
    {%- set first, second = '(' ~ first_date ~ ')::' ~ type, '(' ~ second_date ~ ')::' ~ type %}
    {%- set field = "floor(date_part('%s', %s))" if 'second' in datepart else "date_part('%s', %s)" %}
    {%- set difference = field % (datepart, second) ~ ' - ' ~ field % (datepart, first) %}
    {%- if datepart == 'year' %}
    ({{ difference }})
    {%- elif datepart == 'day' %}
    ({{ second }} - {{ first }})
    {%- elif datepart in within %}
    ({{ dbt.datediff(first_date, second_date, within[datepart][0]) }} * {{ within[datepart][1] }} + {{ difference }})
    {%- elif datepart == 'week' %}
    {%- set forward = first_date ~ ' <= ' ~ second_date %}
    ({{ dbt.datediff(first_date, second_date, 'day') }} / 7 + case
        when date_part('dow', {{ first }}) <= date_part('dow', {{ second }})
        then case when {{ forward }} then 0 else -1 end
        else case when {{ forward }} then 1 else 0 end
    end)
    {%- else %}
    {{ exceptions.raise_compiler_error("datediff on PostgreSQL has no date part '" ~ datepart ~ "'; it has year, "
        ~ 'quarter, month, week, day, hour, minute, second, millisecond and microsecond') }}
    {%- endif %}
{% endmacro %}

{% macro postgres__snapshot_get_time() %}{{ current_timestamp() }}::timestamp without time zone{% endmacro %}
{% macro postgres__snapshot_string_as_time(timestamp) %}'{{ timestamp }}'::timestamp without time zone{% endmacro %}

{% macro postgres__information_schema_name(database) %}information_schema{% endmacro %}

{% macro postgres__list_schemas(database) %}
    {% if database %}{% do adapter.verify_database(database) %}{% endif %}
    {{ return(run_query('select nspname from pg_namespace')) }}
{% endmacro %}

{% macro postgres__make_temp_relation(base_relation, suffix) %}
    {% set relation = dbt.make_relation_with_suffix(base_relation, suffix ~ py_current_timestring()[8:]) %}
    {{ return(relation.replace_path(database=none, schema=none)) }}
{% endmacro %}
