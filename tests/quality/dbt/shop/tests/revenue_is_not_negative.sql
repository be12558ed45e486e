select * from {{ ref('daily_revenue') }} where amount < 0
