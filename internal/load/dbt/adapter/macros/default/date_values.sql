{# Dates as the template's own values. #}

{% macro py_current_timestring() %}{{ modules.datetime.datetime.now().strftime('%Y%m%d%H%M%S%f') }}{% endmacro %}

{% macro convert_datetime(date_str, date_fmt) %}
    {{ return(modules.datetime.datetime.strptime(date_str | string, date_fmt)) }}
{% endmacro %}

{% macro dates_in_range(start_date_str, end_date_str=none, in_fmt='%Y%m%d', out_fmt='%Y%m%d') %}
    {% set first = dbt.convert_datetime(start_date_str, in_fmt) %}
    {% set last = first if end_date_str is none else dbt.convert_datetime(end_date_str, in_fmt) %}
    {% if last < first %}
        {{ exceptions.raise_compiler_error('the range starts on ' ~ first ~ ', after its end on ' ~ last) }}
    {% endif %}
    {% set days = [] %}
    {% for offset in range((last - first).days + 1) %}
        {% set day = first + modules.datetime.timedelta(days=offset) %}
        {% do days.append(day if out_fmt is none else day.strftime(out_fmt)) %}
    {% endfor %}
    {{ return(days) }}
{% endmacro %}

{% macro partition_range(raw_partition_date, date_fmt='%Y%m%d') %}
    {% set ends = (raw_partition_date | string).split(',') %}
    {% if ends | length > 2 %}
        {{ exceptions.raise_compiler_error('a partition range is DATE or FIRST,LAST, not ' ~ raw_partition_date) }}
    {% endif %}
    {{ return(dbt.dates_in_range(ends[0], ends[-1], in_fmt=date_fmt)) }}
{% endmacro %}
