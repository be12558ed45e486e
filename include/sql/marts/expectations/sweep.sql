-- name: relations
select
    dqops.mart_resource(m.mart_id) as resource_id, %(store)s::text as schema_name, m.mart_id as table_name, m.expectations,
    build.id as build_id, build.built_at, build.row_count as rows
from dqops.mart_definitions as m, lateral (
    select * from dqops.mart_build_history as h where h.mart_id = m.mart_id and h.status = 'built'
    order by h.built_at desc limit 1
) as build
union all
select resource_id, schema_name::text, table_name::text collate "default", null, null, null, null from {{watched}} as w
where %(names)s::name[] is null or table_name = any(%(names)s::name[]) -- or each batch would read the whole catalog

-- name: seen
select resource_id from dqops.audited_resources;

-- name: subjects
-- Each relation with its past. 1,000 counts are enough for five weeks of hourly builds.
-- A build's NULL shares do not change, so they are measured once.
select r.*, seen.null_shares as shares, counts.*, shares.*
from (
    {relations}
    union all
    select resource_id, schema, name, null, null, null, null
    from jsonb_to_recordset(%(elsewhere)s) as e (resource_id text, schema text, name text)
) as r
left join dqops.metrics as seen on seen.build_id = r.build_id
cross join lateral (
    select array_agg(at order by at) as earlier_moments, array_agg(row_count order by at) as earlier_rows
    from (
        (
            select built_at as at, row_count from dqops.mart_build_history
            where mart_id = r.table_name and status = 'built' and id <> r.build_id order by built_at desc limit 1000
        )
        union all
        (
            select observed_at, row_count from dqops.metrics
            where resource_id = r.resource_id and bucket is null and r.build_id is null order by observed_at desc limit 1000
        )
    ) as recent
) as counts
cross join lateral (
    select jsonb_agg(null_shares order by observed_at) as earlier_shares
    from (
        select * from dqops.metrics
        where resource_id = r.resource_id and bucket is null and (build_id is null or build_id <> r.build_id)
        order by observed_at desc limit 30
    ) as recent
) as shares
where r.resource_id = any(%(units)s::text[])
order by r.resource_id;

-- name: decided
-- The marts whose build shows what a person decided, on the mart or upstream, since the build that was last observed.
with recursive reads as (
    select mart_id, mart_id as upstream from dqops.mart_definitions where mart_id = any(%(marts)s::text[])
    union
    select reads.mart_id, s.upstream_mart from reads
    join dqops.mart_sources as s on s.mart_id = reads.upstream and s.upstream_mart is not null
), subjects as (
    select mart_id, dqops.mart_resource(upstream) as subject from reads
    union
    select reads.mart_id, s.source from reads join dqops.mart_lineage as s on s.mart_id = reads.upstream
)
select distinct dqops.mart_resource(mart_id) as resource_id
from subjects join dqops.decisions as d using (subject)
where d.action in ('accept_drift', 'publish', 'restore')
    and d.decided_at > (
        select max(observed_at) from dqops.metrics where resource_id = dqops.mart_resource(mart_id) and bucket is null
    )
    and d.decided_at <= (
        select max(built_at) from dqops.mart_build_history as h where h.mart_id = subjects.mart_id and status = 'built'
    );

-- name: observe
-- Looking at the same unusual state again and again, as someone fixing it does, must not make it the usual one.
insert into dqops.metrics (resource_id, build_id, observed_at, row_count, null_shares)
select resource_id, build_id, at, rows, null_shares
from jsonb_to_recordset(%(observations)s)
    as seen (resource_id text, build_id bigint, at timestamptz, rows bigint, null_shares jsonb)
where build_id is not null or resource_id <> all(%(unusual)s::text[]) or not exists (
    select from (
        select * from dqops.metrics where resource_id = seen.resource_id and bucket is null order by observed_at desc limit 1
    ) as past
    where (past.row_count, past.null_shares) = (seen.rows, seen.null_shares) and past.observed_at > seen.at - interval '12 hours'
)
on conflict (build_id) do nothing;

-- name: forget
delete from dqops.metrics
where resource_id = any(%(resources)s::text[]) and bucket is null and observed_at < now() - interval '400 days';
