{% macro sqlserver__any_value(expression) %}min({{ expression }}){% endmacro %}
{% macro sqlserver__bool_or(expression) %}max(cast({{ expression }} as int)){% endmacro %}
{% macro sqlserver__safe_cast(field, type) %} try_cast({{ field }} as {{ type }}) {% endmacro %}

{% macro sqlserver__cast_bool_to_text(field) %}
    case {{ field }} when 1 then 'true' when 0 then 'false' end
{% endmacro %}

{% macro sqlserver__length(expression) %} len({{ expression }}){% endmacro %}

{% macro sqlserver__position(substring_text, string_text) %}
    charindex({{ substring_text }}, {{ string_text }})
{%- endmacro %}

{% macro sqlserver__array_construct(inputs, data_type) %}json_array({{ inputs | join(', ') }}){% endmacro %}
{% macro sqlserver__get_true_sql() %} 1 = 1 {% endmacro %}

{# CONCAT needs two arguments. #}
{% macro sqlserver__concat(fields) -%}
    {% if fields | length == 1 %}{{ fields[0] }}{% else %}concat({{ fields | join(', ') }}){% endif %}
{%- endmacro %}

{% macro sqlserver__hash(field) -%}
    lower(convert(varchar(50), hashbytes('md5', coalesce(convert(varchar(8000), {{ field }}), '')), 2))
{%- endmacro %}

{% macro sqlserver__split_part(string_text, delimiter_text, part_number) %}
    {%- set from_end = part_number is number and part_number < 0 %}
    (select value from (
        select value, row_number() over (order by ordinal{{ ' desc' if from_end }}) as place
        from string_split(replace({{ string_text }}, {{ delimiter_text }}, char(1)), char(1), 1)
    ) as parts where place = {{ -part_number if from_end else part_number }})
{% endmacro %}

{% macro sqlserver__listagg(measure, delimiter_text, order_by_clause, limit_num) %}
    {%- if limit_num %}{{ exceptions.raise_compiler_error('listagg on SQL Server has no limit_num') }}{% endif %}
    string_agg({{ measure }}, {{ delimiter_text }}){{ ' within group (' ~ order_by_clause ~ ')' if order_by_clause }}
{%- endmacro %}

{% macro sqlserver__current_timestamp() %}cast(sysdatetime() as datetime2(6)){% endmacro %}
{% macro sqlserver__current_timestamp_backcompat() %} {{ dbt.current_timestamp() }} {% endmacro %}
{% macro sqlserver__current_timestamp_in_utc_backcompat() %} cast(sysutcdatetime() as datetime2(6)) {% endmacro %}
{% macro sqlserver__date(year, month, day) %}datefromparts({{ year }}, {{ month }}, {{ day }}){% endmacro %}

{% macro sqlserver__date_trunc(datepart, date) -%}
    cast(dateadd({{ datepart }}, datediff({{ datepart }}, 0, {{ date }}), 0) as date)
{%- endmacro %}

{% macro sqlserver__dateadd(datepart, interval, from_date_or_timestamp) %}
    dateadd({{ datepart }}, {{ interval }}, cast({{ from_date_or_timestamp }} as datetime2(6)))
{% endmacro %}

{# T-SQL has neither WITH nor ORDER BY in a subquery. #}
{% macro sqlserver__generate_series(upper_bound) %}
    {%- set digits = range(dbt.get_powers_of_two(upper_bound)) %}
    select generated_number from (
        select {% for i in digits %}p{{ i }}.digit * {{ 2 ** i }} + {% endfor %}1 as generated_number
        from {% for i in digits %}{{ ' cross join ' if i }}(values (0), (1)) as p{{ i }} (digit){% endfor %}
    ) as numbers
    where generated_number <= {{ upper_bound }}
{% endmacro %}

{% macro sqlserver__date_spine(datepart, start_date, end_date) %}
    select {{ dbt.dateadd(datepart, 'generated_number - 1', start_date) }} as date_{{ datepart }}
    from ({{ dbt.generate_series(dbt.get_intervals_between(start_date, end_date, datepart)) }}) as series
{% endmacro %}

{% macro sqlserver__test_accepted_values(model, column_name, values, quote) %}
{%- set mark = "'" if quote else '' %}
select {{ column_name }} as value_field, count(*) as n_records
from {{ model }}
where {{ column_name }} not in (
    {% for value in values %}{{ mark ~ value ~ mark }}{{ ', ' if not loop.last }}{% endfor %}
)
group by {{ column_name }}
{% endmacro %}

{% macro sqlserver__test_relationships(model, column_name, to, field) %}
select from_field
from (select {{ column_name }} as from_field from {{ model }} where {{ column_name }} is not null) as child
left join (select {{ field }} as to_field from {{ to }}) as parent on child.from_field = parent.to_field
where parent.to_field is null
{% endmacro %}

{% macro sqlserver__get_test_sql(main_sql, fail_calc, warn_if, error_if, limit) -%}
select
    {{ fail_calc }} as failures,
    cast(case when {{ fail_calc }} {{ warn_if }} then 1 else 0 end as bit) as should_warn,
    cast(case when {{ fail_calc }} {{ error_if }} then 1 else 0 end as bit) as should_error
from ({{ dbt.get_limit_sql(main_sql, limit) }}) dbt_internal_test
{%- endmacro %}

{% macro sqlserver__get_limit_sql(sql, limit) %}
{% if limit is not none %}select top {{ limit }} * from ({% endif %}
{{ sql }}
{% if limit is not none %}) as dbt_limited{% endif %}
{% endmacro %}

{% macro sqlserver__get_empty_subquery_sql(select_sql, select_sql_header=none) -%}
{{ select_sql_header or '' }}
{{ dbt.get_limit_sql(select_sql, 0) }}
{%- endmacro %}

{% macro sqlserver__snapshot_string_as_time(timestamp) %}convert(datetime2(6), '{{ timestamp }}'){% endmacro %}

{% macro sqlserver__snapshot_hash_arguments(args) -%}
    convert(varchar(32), hashbytes('md5',
        {% for arg in args -%}
            coalesce(cast({{ arg }} as varchar(8000)), ''){{ " + '|' + " if not loop.last }}
        {%- endfor -%}
    ), 2)
{%- endmacro %}
