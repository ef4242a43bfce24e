{% macro databricks__dateadd(datepart, interval, from_date_or_timestamp) %}
    timestampadd({{ datepart }}, {{ interval }}, {{ from_date_or_timestamp }})
{% endmacro %}

{# TIMESTAMPDIFF counts whole units, and dbt the boundaries crossed. #}
{% macro databricks__datediff(first_date, second_date, datepart) %}
    timestampdiff({{ datepart }},
        {{ dbt.date_trunc(datepart, first_date) }}, {{ dbt.date_trunc(datepart, second_date) }})
{% endmacro %}

{% macro databricks__split_part(string_text, delimiter_text, part_number) %}
    try_element_at(split({{ string_text }}, concat('\\Q', {{ delimiter_text }}, '\\E')), {{ part_number }})
{% endmacro %}

{% macro databricks__listagg(measure, delimiter_text, order_by_clause, limit_num) %}
    {%- set order = ' within group (' ~ order_by_clause ~ ')' if order_by_clause else '' %}
    {%- if limit_num %}
    array_join(slice(split(listagg({{ measure }}, chr(1)){{ order }}, chr(1)), 1, {{ limit_num }}),
        {{ delimiter_text }})
    {%- else %}
    listagg({{ measure }}, {{ delimiter_text }}){{ order }}
    {%- endif %}
{%- endmacro %}
