alter table dqops.mart_definitions add column sample_queries jsonb not null default '[]';

create or replace view dqops.servable_marts as
select
    mart_id, version, description, domain, canonical_columns, last_row_count, last_refreshed_at, source_data_oldest,
    extract(day from now() - source_data_oldest)::integer as data_age_days, sample_queries
from dqops.mart_definitions as m
where last_row_count > 0
    and not exists (select from dqops.blocked_marts as b where b.mart_id = m.mart_id)
    and exists (
        select from pg_catalog.pg_class as c join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
        where n.nspname = 'mart' and c.relname = m.mart_id::name
    );

-- Stops a mart's query at a value that to_numeric cannot read. dqops makes its own message of the error's parts.
create function dqops.refuse_number(name text, value text, is_ambiguous boolean) returns text
language plpgsql stable parallel safe as $$
begin
    raise exception using
        errcode = case when is_ambiguous then '22DQ2' else '22DQ1' end,
        message = pg_catalog.format('to_numeric cannot read %s', name), column = name, detail = pg_catalog.left(value, 60);
end $$;
