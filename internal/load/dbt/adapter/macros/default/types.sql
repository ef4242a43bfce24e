{# The names of types, and casts. Each default__NAME in this folder also gives the dispatching macro NAME. #}

{% macro default__type_string() %}{{ api.Column.translate_type('string') }}{% endmacro %}
{% macro default__type_timestamp() %}{{ api.Column.translate_type('timestamp') }}{% endmacro %}
{% macro default__type_float() %}{{ api.Column.translate_type('float') }}{% endmacro %}
{% macro default__type_numeric() %}{{ api.Column.numeric_type('numeric', 28, 6) }}{% endmacro %}
{% macro default__type_bigint() %}{{ api.Column.translate_type('bigint') }}{% endmacro %}
{% macro default__type_int() %}{{ api.Column.translate_type('integer') }}{% endmacro %}
{% macro default__type_boolean() %}{{ api.Column.translate_type('boolean') }}{% endmacro %}

{% macro default__cast(field, type) %} cast({{ field }} as {{ type }}) {% endmacro %}
{% macro default__safe_cast(field, type) %} cast({{ field }} as {{ type }}) {% endmacro %}

{% macro default__cast_bool_to_text(field) %}
    cast({{ field }} as {{ api.Column.translate_type('string') }})
{% endmacro %}

