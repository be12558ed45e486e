{% snapshot customer_history %}
{{ config(target_schema='history', unique_key='id', strategy='check', check_cols=['country']) }}
select id, country from {{ source('webshop', 'buyers') }}
{% endsnapshot %}
