-- name: depot
-- Generated data. Three shipments arrived before they left.
create schema depot;
create table depot.carriers as select unnest(array['AND', 'OCA', 'DHL', 'UPS']) as code;
create table depot.shipments as
select
    i as shipment_id, 'TR-' || lpad((i * 7919 % 1000003)::text, 7, '0') as tracking,
    (array['AND', 'OCA', 'DHL', 'UPS'])[1 + i % 4] as carrier, freight, insurance, freight + insurance as charged, sent_at,
    sent_at + case when i % 900 = 0 then interval '-2 days' else interval '1 hour' * (1 + i % 5) end as delivered_at
from generate_series(1, 3000) as i,
    lateral (select round(5 + i * 37 % 400 / 10.0, 2) as freight, round(i * 11 % 50 / 10.0, 2) as insurance) as priced,
    lateral (select now() - interval '6 hours' - i * interval '20 minutes' as sent_at) as dated;

-- name: bad_load
update depot.shipments set charged = freight where shipment_id <= 40 and insurance > 0;

-- name: verdict
select check_id, status, failed_rows from dqops.check_results
where schema_name = 'depot' and origin = 'suggestion' order by run desc limit 1;
