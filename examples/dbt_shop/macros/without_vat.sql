{% macro without_vat(column) -%}
    round({{ column }} / (1 + {{ var('vat_rate') }}), 2)
{%- endmacro %}
