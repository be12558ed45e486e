create schema shop;
create table shop.orders as
select
    n as order_id, 'buyer' || n || '@example.com' as email, (array['new', 'paid', 'shipped'])[n % 3 + 1] as status,
    case when n = 7 then -5 else n * 2.5 end as total, 'web' as channel
from generate_series(1, 20) as n;

create schema depot;
create table depot.parcels as
select
    n as parcel_id, 'P' || 1000 + n * 7 as parcel, (array['air', 'rail', 'road'])[n % 3 + 1] as carrier,
    10 + n * 37 % 50 as net, 1 + n * 11 % 7 as tax, 11 + n * 37 % 50 + n * 11 % 7 as charged
from generate_series(1, 120) as n;

create schema legacy;
create table legacy.payees (id, name) as values (1, 'rural roads'), (2, null), (3, 'school meals');
create table legacy.new_payees (id integer primary key, name text not null);
create table legacy.stations (code, name) as values ('N', 'North'), ('S', 'South');
