{# Dates and times in SQL, and series of them. #}

{% macro default__current_timestamp() %}current_timestamp{% endmacro %}
{% macro default__current_timestamp_backcompat() %} current_timestamp::timestamp {% endmacro %}
{% macro default__current_timestamp_in_utc_backcompat() %} {{ dbt.current_timestamp_backcompat() }} {% endmacro %}

{% macro default__date(year, month, day) -%}
    to_date('{{ modules.datetime.date(year, month, day).isoformat() }}', 'YYYY-MM-DD')
{%- endmacro %}

{% macro default__date_trunc(datepart, date) %}date_trunc('{{ datepart }}', {{ date }}){% endmacro %}

{% macro default__dateadd(datepart, interval, from_date_or_timestamp) %}
    dateadd({{ datepart }}, {{ interval }}, {{ from_date_or_timestamp }})
{% endmacro %}

{% macro default__datediff(first_date, second_date, datepart) -%}
    datediff({{ datepart }}, {{ first_date }}, {{ second_date }})
{%- endmacro %}

{% macro default__last_day(date, datepart) %}{{ dbt.default_last_day(date, datepart) }}{% endmacro %}

{# The day before the next period starts. A warehouse that cannot add a quarter adds three months. #}
{% macro default_last_day(date, datepart, quarter_in_months=false) -%}
    {%- set unit, count = ('month', 3) if quarter_in_months and datepart == 'quarter' else (datepart, 1) -%}
    cast({{ dbt.dateadd('day', -1, dbt.dateadd(unit, count, dbt.date_trunc(datepart, date))) }} as date)
{%- endmacro %}

{% macro default__get_intervals_between(start_date, end_date, datepart) %}
    {% set query = 'select ' ~ dbt.datediff(start_date, end_date, datepart) %}
    {{ return(run_query(query).rows[0][0] if execute else 1) }}
{% endmacro %}

{# The number of binary digits, at least one, that count up to upper_bound. #}
{% macro default__get_powers_of_two(upper_bound) %}
    {% if upper_bound <= 0 %}
        {{ exceptions.raise_compiler_error('the upper bound of a series must be positive, and is ' ~ upper_bound) }}
    {% endif %}
    {% for digits in range(1, 100) if 2 ** digits >= upper_bound %}{{ return(digits) }}{% endfor %}
{% endmacro %}

{% macro default__generate_series(upper_bound) %}
    {%- set digits = range(dbt.get_powers_of_two(upper_bound)) %}
    with p as (select 0 as generated_number union all select 1),
    unioned as (
        select {% for i in digits %}p{{ i }}.generated_number * power(2, {{ i }}) + {% endfor %}1 as generated_number
        from {% for i in digits %}{{ ' cross join ' if i }}p as p{{ i }}{% endfor %}
    )
    select * from unioned where generated_number <= {{ upper_bound }} order by generated_number
{% endmacro %}

{% macro default__date_spine(datepart, start_date, end_date) %}
    with rawdata as ({{ dbt.generate_series(dbt.get_intervals_between(start_date, end_date, datepart)) }}),
    all_periods as (
        select ({{ dbt.dateadd(datepart, 'row_number() over (order by 1) - 1', start_date) }}) as date_{{ datepart }}
        from rawdata
    ),
    filtered as (select * from all_periods where date_{{ datepart }} <= {{ end_date }})
    select * from filtered
{% endmacro %}
