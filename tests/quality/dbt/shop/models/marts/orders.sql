select o.order_id, o.customer_id, n.name as country, o.amount, o.ordered_at
from {{ ref('paid_orders') }} as o
left join {{ ref('stg_customers') }} as c using (customer_id)
left join {{ ref('countries') }} as n on n.code = c.country
