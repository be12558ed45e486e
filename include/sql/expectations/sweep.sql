-- name: subjects
select * from (
    select
        'mart::' || m.mart_id as resource_id, %(store)s::text as schema_name, m.mart_id as table_name, m.expectations,
        build.id as build_id, build.built_at, build.row_count
    from dqops.mart_definitions as m, lateral (
        select * from dqops.mart_build_history as h where h.mart_id = m.mart_id and h.status = 'built'
        order by h.built_at desc limit 1
    ) as build
    union all
    select 'watch::' || n.nspname || '.' || c.relname, n.nspname::text, c.relname::text, null, null, null, null
    from pg_catalog.pg_class as c join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
    where n.nspname = any(%(watch)s::name[]) and c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition
        and not (n.nspname in ('mart', %(store)s) and c.relname in (select mart_id::name from dqops.mart_definitions))
) as subject
where %(units)s::text[] is null or resource_id = any(%(units)s::text[])
order by resource_id;

-- name: earlier_builds
-- Enough for five weeks of hourly builds.
select * from (
    select h.built_at, h.row_count
    from dqops.mart_build_history as this
    join dqops.mart_build_history as h on h.mart_id = this.mart_id and h.built_at <= this.built_at and h.id <> this.id
    where this.id = %(build)s and h.status = 'built'
    order by h.built_at desc limit 1000
) as recent order by built_at;

-- name: earlier_looks
select * from (
    select observed_at, row_count from dqops.observations where resource_id = %(resource)s
    order by observed_at desc limit 1000
) as recent order by observed_at;

-- name: earlier_null_shares
select null_shares from (
    select * from dqops.observations
    where resource_id = %(resource)s and (build_id is null or build_id <> %(build)s)
    order by observed_at desc limit 30
) as recent order by observed_at;

-- name: observe
-- Looking at the same unusual state again and again, as someone fixing it does, must not make it the usual one.
insert into dqops.observations (resource_id, build_id, observed_at, row_count, null_shares)
select resource_id, build_id, at, rows, null_shares
from jsonb_to_recordset(%(observations)s)
    as seen (resource_id text, build_id bigint, at timestamptz, rows bigint, null_shares jsonb)
where build_id is not null or resource_id <> all(%(unusual)s::text[]) or not exists (
    select from dqops.observations as past
    where (past.resource_id, past.row_count, past.null_shares) = (seen.resource_id, seen.rows, seen.null_shares)
        and past.observed_at > seen.at - interval '12 hours'
)
on conflict (build_id) do nothing;

-- name: forget
delete from dqops.observations where resource_id = any(%(resources)s::text[]) and observed_at < now() - interval '400 days';
