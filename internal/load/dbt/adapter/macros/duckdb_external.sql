{# The materialization `external`: a model's rows are copied to a file, and its relation is a view of that file. #}

{# Gives the location, the format and the options of COPY, for a relation and its model's config. #}
{% macro moult_external_file(relation, settings) %}
    {%- set options = {} %}
    {%- for key, value in (settings.get('options') or {}).items() %}
        {%- do options.update({key | lower: value}) %}
    {%- endfor %}
    {%- for key in ['format', 'delimiter'] if settings.get(key) and key not in options %}
        {%- do options.update({key: settings.get(key)}) %}
    {%- endfor %}
    {%- set location = settings.get('location') %}
    {%- set suffixes = (location or '').lower().split('/')[-1].split('.')[1:] %}
    {%- set compression = {'gz': 'gzip', 'zst': 'zstd'}.get(suffixes[-1]) if suffixes %}
    {%- if compression %}
        {%- set suffixes = suffixes[:-1] %}
        {%- do options.setdefault('compression', compression) %}
    {%- endif %}
    {%- set implied = suffixes[-1] if suffixes else 'csv' if 'delimiter' in options else 'parquet' %}
    {%- set format = options.setdefault('format', implied) | lower %}
    {%- if format not in ['parquet', 'csv', 'json'] %}
        {%- do exceptions.raise_compiler_error('an external model is parquet, csv or json, and not ' ~ format) %}
    {%- endif %}
    {%- if not location %}
        {%- set suffix = '' if options.get('partition_by') else '.' ~ format %}
        {%- set location = target.external_root ~ '/' ~ relation.identifier ~ suffix %}
    {%- endif %}
    {%- do return({'location': location, 'format': format, 'options': options}) %}
{% endmacro %}

{% macro moult_external_literal(value) -%}
    {%- if value is string %}'{{ value | replace("'", "''") }}'{% else %}{{ value }}{% endif -%}
{%- endmacro %}

{# Gives the call that reads the file. Names are needed only for a CSV file without a header. #}
{% macro moult_external_reader(file, settings, names) -%}
    {%- set path, written = file.location, file.options %}
    {%- if written.get('partition_by') %}
        {%- set path = path ~ '/*' * (written.partition_by.split(',') | length) ~ '/*.' ~ file.format %}
    {%- elif written.get('per_thread_output') %}
        {%- set path = path ~ '/*.' ~ file.format %}
    {%- endif %}
    {%- set options = dict(settings.get(file.format ~ '_read_options') or {}) %}
    {%- if file.format != 'parquet' and 'compression' in written %}
        {%- do options.setdefault('compression', written.compression) %}
    {%- endif %}
    {%- if file.format == 'csv' %}
        {%- for key, read_as in {'delimiter': 'delim', 'quote': 'quote', 'escape': 'escape', 'null': 'nullstr'}.items()
            if key in written %}
            {%- do options.setdefault(read_as, written[key]) %}
        {%- endfor %}
        {%- if written.get('header', true) | string | lower in ['false', '0'] %}
            {%- do options.setdefault('header', false) %}
            {%- if names %}{% do options.setdefault('names', names) %}{% endif %}
        {%- endif %}
    {%- endif -%}
    read_{{ file.format }}({{ dbt.moult_external_literal(path) }}
        {%- for key, value in options.items() %}, {{ key }} = {{ dbt.moult_external_literal(value) }}{% endfor %})
{%- endmacro %}

{# The first post-hook of an external model, which has just been built as a view of its query. #}
{% macro moult_export(relation, settings) %}
    {%- set file = dbt.moult_external_file(relation, settings) %}
    {%- do run_query('create or replace temp table _moult_export as select * from ' ~ relation) %}
    {%- set first = run_query('select * from _moult_export limit 1') %}
    {%- set names = first.column_names | list if execute else [] %}
    {#- Only a single Parquet file has columns without rows. Any other gets a row of NULLs, which the view hides. #}
    {%- set needs_rows = file.format != 'parquet' or file.options.get('partition_by') %}
    {%- set padded = execute and needs_rows and first | length == 0 %}
    {% if padded %}insert into _moult_export default values;{% endif %}
    copy _moult_export to {{ dbt.moult_external_literal(file.location) }} (
        {%- for key, value in file.options.items() %}{{ key }}
            {%- if key in ['delimiter', 'quote', 'escape', 'null'] and not (value | string).startswith("'") %}
                {{ dbt.moult_external_literal(value) }}
            {%- elif key == 'partition_by' and not value.startswith('(') %} ({{ value }})
            {%- else %} {{ value }}
            {%- endif %}{{ ', ' if not loop.last }}
        {%- endfor %});
    drop table _moult_export;
    create or replace view {{ relation }} as select * from {{ dbt.moult_external_reader(file, settings, names) }}
    {%- for name in names if padded %}
    {{ 'where' if loop.first else 'or' }} {{ adapter.quote(name) }} is not null
    {%- endfor %}
{% endmacro %}

{# For on-run-start: gives a new database the views of the external models that are read and not built. #}
{% macro register_upstream_external_models() %}
    {%- set upstream = [] %}
    {%- for id in selected_resources if execute and id in graph.nodes %}
        {%- do upstream.extend(graph.nodes[id].depends_on.nodes or []) %}
    {%- endfor %}
    {%- for id in upstream | unique(case_sensitive=true) if id in graph.nodes and id not in selected_resources %}
        {%- set node = graph.nodes[id] %}
        {%- if node.config.materialized == 'external' %}
            {%- set relation = api.Relation.create(node.database, node.schema, node.alias) %}
    create schema if not exists {{ relation.without_identifier() }};
    create or replace view {{ relation }} as
    select * from {{ dbt.moult_external_reader(dbt.moult_external_file(relation, node.config), node.config, []) }};
        {%- endif %}
    {%- endfor %}
{% endmacro %}
