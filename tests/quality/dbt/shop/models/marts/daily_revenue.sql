{{ config(materialized='incremental', unique_key='day', alias='revenue') }}
select ordered_at::date as day, sum(amount) as amount from {{ ref('orders') }}
{% if is_incremental() %} where ordered_at >= (select max(day) from {{ this }}) {% endif %}
group by 1
