-- The example's source and target: 500 invented reports, some with no state and some with an amount typed by hand.
create schema legacy;
create table legacy.auditees as
select n as dbkey, ' SCHOOL DISTRICT ' || n as name, case when n % 50 > 0 then (array['tx', 'oh', 'wa'])[n % 3 + 1] end as state
from generate_series(1, 250) as n;

create table legacy.reports as
select
    audit_year, dbkey, dbkey % 12 + 1 as closing_month,
    case when dbkey % 20 = 7 then to_char(amount, 'FM"$"9,999,999') else amount::text end as expended
from generate_series(2021, 2022) as audit_year, generate_series(1, 250) as dbkey,
    lateral (select 750000 + dbkey * audit_year as amount) as invented;

create schema modern;
create table modern.audits (
    id bigint generated always as identity primary key,
    name text not null,
    state text not null,
    year_end date not null,
    expended numeric not null check (expended >= 0)
);
