-- name: shop
-- Generated data. Three orders were totalled without their tax, and one customer in ten has no email.
create schema shop;
create table shop.customers as
select i as customer_id, case when i % 10 > 0 then 'customer' || i || '@example.com' end as email
from generate_series(1, 500) as i;
create table shop.orders as
select
    i as order_id, 1 + i * 7 % 500 as customer_id, (array['new', 'paid', 'shipped'])[1 + i % 3] as status, net, tax,
    case when i % 1500 = 0 then net else net + tax end as total, now() - i * interval '5 minutes' as created_at
from generate_series(1, 5000) as i,
    lateral (select round(10 + i * 37 % 9000 / 10.0, 2) as net) as priced,
    lateral (select round(net * 0.21, 2) as tax) as taxed;
