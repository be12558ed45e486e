-- name: list
-- A table is found by a part of its id, in which a dot may stand for `::`. The worst come first, then the most used.
with checked as materialized (
    select dqops.resource_of(schema_name, table_name) as resource_id, sum(failed) as failed, sum(errors) as errors
    from (
        select
            c.schema_name, c.table_name, count(*) filter (where c.status = 'fail') as failed,
            count(*) filter (where c.status = 'error') as errors
        from dqops.contract_objects as o
        join dqops.contract_runs as r on r.id = o.last_run
        join dqops.check_results as c on (c.run, c.object_name) = (o.last_run, o.object_name)
        where coalesce(r.database_name, current_database()) = current_database() group by 1, 2
    ) as relations
    group by 1
), known as (
    select dqops.mart_resource(mart_id) as resource_id, 'mart' as kind
    from (select mart_id from dqops.mart_definitions union select unnest(%(invalid)s::text[])) as marts
    union all
    select resource_identity, 'source' from dqops.live_versions
    union all
    select resource_identity, 'source' from dqops.source_states as s
    where not exists (select from dqops.live_versions as live where live.resource_identity = s.resource_identity)
    union all
    select resource_id, 'watch' from dqops.audited_resources where starts_with(resource_id, 'watch::')
    union all
    select resource_id, 'watch' from checked
    where starts_with(resource_id, 'watch::')
        and not exists (select from dqops.audited_resources as a where a.resource_id = checked.resource_id)
), matched as materialized (
    select * from known
    where %(kind)s in ('', kind)
        and (%(q)s::text = '' or strpos(lower(replace(resource_id, '::', '.')), lower(replace(trim(%(q)s), '::', '.'))) > 0)
), page as (
    select
        matched.*, coalesce(a.hits_30d, 0) as hits_30d,
        case
            when checked.failed > 0 or worst.severity = 'critical' then 0
            when checked.errors > 0 or worst.severity = 'warn' then 1
            else 2
        end as rank
    from matched left join checked using (resource_id) left join dqops.audited_resources as a using (resource_id)
    left join (
        select resource_id, max(severity) as severity from dqops.ingestion_findings
        where resolved_at is null and severity > 'info' group by 1
    ) as worst using (resource_id)
    order by rank, hits_30d desc, resource_id collate "C" limit %(limit)s offset %(offset)s
)
select page.*, coalesce(m.description, dbt.description) as description, (select count(*) from matched) as total
from page left join dqops.mart_definitions as m on m.mart_id = dqops.name_of('mart', page.resource_id)
left join dqops.dbt_relations as dbt using (resource_id)
order by rank, hits_30d desc, resource_id collate "C";

-- name: one
select
    live.schema_name, live.table_name, live.version, live.loaded_at, v.row_count, s.outcome, s.tried_at,
    starts_with(asked.id, 'watch::') and asked.id in (select resource_id from dqops.audited_resources) as is_watched,
    s.outcome is not null or exists (select from dqops.ingestion_findings where resource_id = asked.id) as is_known
from (select %(resource)s::text) as asked (id)
left join dqops.live_tables as live on live.resource_identity = asked.id
left join dqops.raw_table_versions as v on v.id = live.version_id
left join dqops.source_states as s on s.resource_identity = asked.id;

-- name: checks
with relations as (
    select 'mart' as schema_name, dqops.name_of('mart', %(resource)s) as table_name
    union all
    select split_part(name, '.', 1), substr(name, strpos(name, '.') + 1) from dqops.name_of('watch', %(resource)s) as name
    union all
    select schema_name, table_name from dqops.raw_table_versions where resource_identity = %(resource)s
)
select
    c.run, c.check_id, c.status, c.severity, c.message, r.contract_id, r.started_at, count(*) over () as total
from dqops.contract_objects as o
join dqops.contract_runs as r on r.id = o.last_run
join dqops.check_results as c on (c.run, c.object_name) = (o.last_run, o.object_name)
where (c.schema_name, c.table_name) in (table relations) and coalesce(r.database_name, current_database()) = current_database()
order by array_position(array['fail', 'error', 'skipped', 'pass'], c.status), c.severity, c.run, c.position
limit %(limit)s offset %(offset)s;

-- name: expectations
select key, value::text from dqops.mart_definitions, jsonb_each(jsonb_strip_nulls(expectations))
where mart_id = dqops.name_of('mart', %(resource)s) and value not in ('[]', '{}') order by key;

-- name: versions
-- A source's versions as they were loaded, or another table's as drift saw them. A mart has its builds instead.
with versions as (
    select v.version, 0 as revision, v.id, v.status, v.row_count, v.registered_at as at, v.rejection,
        v.id in (select version_id from dqops.live_versions where resource_identity = %(resource)s) as is_live
    from dqops.raw_table_versions as v where v.resource_identity = %(resource)s
    union all
    select version, revision, null, 'accepted', null, taken_at, null, row_number() over (order by version desc, revision desc) = 1
    from dqops.schema_snapshots where resource_id = %(resource)s and starts_with(resource_id, 'watch::')
)
select
    concat_ws('.', v.version, nullif(v.revision, 0)) as name, v.status, v.is_live, v.row_count, v.at, d.verdict,
    coalesce(v.rejection, d.reason) as reason,
    (select max(id) from dqops.holds where (resource_id, candidate_id) = (%(resource)s, v.id)) as hold
from versions as v
left join dqops.drift_verdicts as d on (d.resource_id, d.version, d.revision) = (%(resource)s, v.version, v.revision)
order by v.version desc, v.revision desc limit %(limit)s;

-- name: lineage
-- In the shape of `marts.lineage`: what a table reads, what reads it, and the marts after those.
with recursive near as materialized (
    select distinct source, reader from dqops.lineage where %(resource)s in (source, reader)
), fed (source, reader) as (
    select * from near where source = %(resource)s
    union
    select fed.reader, dqops.mart_resource(s.mart_id) from fed
    join dqops.mart_sources as s on s.upstream_mart = dqops.name_of('mart', fed.reader)
)
select *, 'current' as state, 0 as more from (
    (select * from near where reader = %(resource)s order by source limit %(limit)s)
    union all
    (select * from fed limit %(limit)s)
) as edges;

-- name: facts
-- A contract's findings are the contract's, so a table that fails its checks may have none.
with unpassed as materialized (
    select dqops.resource_of(c.schema_name, c.table_name) as resource_id, c.status, count(*) as checks
    from dqops.contract_objects as o
    join dqops.contract_runs as r on r.id = o.last_run and r.failed + r.errors > 0
    join dqops.check_results as c on (c.run, c.object_name) = (o.last_run, o.object_name)
    where c.status in ('fail', 'error') and coalesce(r.database_name, current_database()) = current_database()
    group by c.schema_name, c.table_name, c.status
), reverted as (
    select mart_id from dqops.mart_sources as s join dqops.raw_table_versions as v on v.id = s.version_id
    where v.status = 'reverted'
), on_reverted as (
    select mart_id from reverted
    union
    select mart_id from dqops.marts_after(array(select dqops.mart_resource(mart_id) from reverted))
)
select
    asked.*, found.*,
    mart_id in (select mart_id from dqops.blocked_marts) as blocked,
    resource_id in (select resource_id from dqops.held_resources) as held,
    mart_id in (select mart_id from on_reverted) as on_reverted_repair,
    m.last_refresh_status in ('build_failed', 'refresh_failed') as build_failed,
    mart_id in (select mart_id from dqops.marts_behind_holds) as source_held,
    (
        select coalesce(sum(checks), 0)::integer from unpassed as u where u.resource_id = asked.resource_id and status = 'fail'
    ) as failing_checks,
    exists (select from dqops.gaps as g where g.resource_id = asked.resource_id)
        or exists (select from unpassed as u where u.resource_id = asked.resource_id and status = 'error') as has_gap,
    exists (select from dqops.audited_resources as a where a.resource_id = asked.resource_id) as is_audited,
    (select max(built_at) from dqops.mart_build_history as h where h.mart_id = asked.mart_id) as attempted_at
from (
    select resource_id, dqops.name_of('mart', resource_id) as mart_id from unnest(%(resources)s::text[]) as resource_id
) as asked
left join dqops.mart_definitions as m using (mart_id)
cross join lateral (
    select max(severity) as severity, count(*) as findings from dqops.ingestion_findings as f
    where f.resource_id = asked.resource_id and resolved_at is null
) as found;
