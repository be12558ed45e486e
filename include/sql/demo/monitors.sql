-- name: payments
-- Generated data, with quiet weekends. The app's payments stopped coming two days ago, and since yesterday Japan's are
-- a hundred times too large.
create schema checkout;
create table checkout.payments as
select
    row_number() over (order by paid_at) as payment_id, paid_at, country, channel,
    case when country = 'JP' and ago <= 1 then 100 * amount else amount end as amount
from generate_series(0, 42) as ago,
    lateral (select current_date - ago as day) as dated,
    lateral (select case when extract(isodow from day) > 5 then 300 else 420 end + ago * 37 % 31 as total) as sized,
    generate_series(0, total - 1) as n,
    lateral (
        select
            day + n * interval '1 day' / total as paid_at,
            (array['US', 'US', 'US', 'DE', 'DE', 'AR', 'JP'])[1 + abs(hashtext(ago || 'c' || n)) % 7] as country,
            (array['web', 'web', 'web', 'shop', 'shop', 'app'])[1 + abs(hashtext(ago || 'h' || n)) % 6] as channel,
            round(15 + abs(hashtext(ago || 'a' || n)) % 6000 / 100.0, 2) as amount
    ) as drawn
where paid_at <= localtimestamp and not (channel = 'app' and ago <= 2);
