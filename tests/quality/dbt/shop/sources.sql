-- What the loader keeps: 50 customers, and 40 orders on each of the last 60 days.
create schema shop;
create table shop.customers as
select id, 'customer' || id || '@example.com' as email, (array['ES', 'FR'])[id % 2 + 1] as country
from generate_series(1, 50) as id;
create table shop.orders as
select
    id, id % 50 + 1 as customer_id, (array['paid', 'paid', 'paid', 'refunded'])[id % 4 + 1] as status,
    (10 + id % 40)::numeric as amount, now() - id * interval '36 minutes' as ordered_at,
    now() - (id - 1) * interval '36 minutes' as synced_at
from generate_series(1, 2400) as id;
