-- name: kinds
select
    (select count(*) from dqops.mart_definitions) + cardinality(%(invalid)s::text[]) as mart,
    (select count(*) from dqops.audited_resources where starts_with(resource_id, 'watch::')) as watch;

-- name: list
-- The worst first, and then the most used.
with listed as (
    select dqops.mart_resource(mart_id) as resource_id, mart_id as name, mart_id
    from (select mart_id from dqops.mart_definitions union select unnest(%(invalid)s::text[])) as marts
    where %(kind)s = 'mart'
    union all
    select resource_id, substr(resource_id, 8), null from dqops.audited_resources
    where %(kind)s = 'watch' and starts_with(resource_id, 'watch::')
), problems as (
    select resource_id, max(severity) as severity from dqops.ingestion_findings
    where resolved_at is null and starts_with(resource_id, %(kind)s || '::') group by resource_id
), page as (
    select listed.*, p.severity, a.hits_30d, count(*) over () as total
    from listed left join problems as p using (resource_id) left join dqops.audited_resources as a using (resource_id)
    where strpos(lower(name), lower(trim(%(q)s))) > 0
    order by p.severity desc nulls last, a.hits_30d desc nulls last, name limit %(limit)s offset %(offset)s
)
select
    page.*, coalesce(m.description, dbt.description) as description, m.last_refreshed_at, m.coverage, b.reason as blocked_reason,
    page.mart_id in (select mart_id from dqops.mart_copies where role = 'previous') as has_previous,
    extract(day from now() - m.source_data_oldest)::integer as data_age_days,
    array(
        select row_count from (
            (
                select built_at as at, row_count from dqops.mart_build_history as h
                where h.mart_id = page.mart_id and status = 'built' order by built_at desc limit 14
            )
            union all
            (
                select observed_at, row_count from dqops.metrics as o
                where o.resource_id = page.resource_id and bucket is null and build_id is null order by observed_at desc limit 14
            )
        ) as recent order by at
    ) as counts
from page left join dqops.mart_definitions as m using (mart_id) left join dqops.blocked_marts as b using (mart_id)
left join dqops.dbt_relations as dbt using (resource_id)
order by severity desc nulls last, hits_30d desc nulls last, page.name;

-- name: one
select
    asked.resource_id, substr(asked.resource_id, strpos(asked.resource_id, '::') + 2) as name, a.hits_30d, a.audited_at,
    coalesce(m.description, dbt.description) as description, dbt.unique_id as dbt_id, dbt.file, dbt.owner, dbt.tags,
    m.mart_id, m.domain, m.refresh_policy, m.last_refreshed_at, m.postponements, m.coverage,
    extract(day from now() - m.source_data_oldest)::integer as data_age_days, b.blocked_by, b.reason as blocked_reason
from (select %(resource)s::text) as asked (resource_id)
left join dqops.dbt_relations as dbt using (resource_id)
left join dqops.mart_definitions as m on dqops.mart_resource(m.mart_id) = asked.resource_id
left join dqops.blocked_marts as b using (mart_id)
left join dqops.audited_resources as a using (resource_id)
where m.mart_id is not null or dqops.name_of('mart', asked.resource_id) = any(%(invalid)s::text[])
    or starts_with(asked.resource_id, 'watch::') and a.resource_id is not null;

-- name: row_counts
-- As far back as the expectations stage looks.
select * from (
    select built_at as at, row_count from dqops.mart_build_history where mart_id = %(mart)s and status = 'built'
    union all
    select observed_at, row_count from dqops.metrics where resource_id = %(resource)s and bucket is null and build_id is null
    order by at desc limit 1000
) as recent order by at;

-- name: builds
select built_at, status, row_count, seconds, error from dqops.mart_build_history where mart_id = %(mart)s
order by built_at desc limit 8;

-- name: feeding
-- The mart and the nearest ones upstream. `lineage` takes them as values, so that it is planned for their real sizes.
with recursive feeding (mart_id) as (
    select dqops.name_of('mart', %(resource)s)
    union
    select s.upstream_mart from feeding join dqops.mart_sources as s using (mart_id) where s.upstream_mart is not null
)
select mart_id from feeding limit %(marts)s;

-- name: lineage
-- The nearest marts on each side, and the first few tables of each mart upstream, those that have changed first.
with recursive fed (source, reader) as (
    select %(resource)s::text, mart_id from dqops.mart_sources where upstream_mart = dqops.name_of('mart', %(resource)s)
    union
    select dqops.mart_resource(fed.reader), s.mart_id from fed join dqops.mart_sources as s on s.upstream_mart = fed.reader
), inputs as (
    select
        s.mart_id, s.state, s.upstream_mart is not null as is_mart,
        coalesce(dqops.mart_resource(s.upstream_mart), s.resource_identity, dqops.watch_resource(s.schema_name, s.table_name)) as source,
        row_number() over (tables order by s.state = 'current', s.table_name collate "C") as place,
        count(*) over tables as siblings
    from dqops.mart_source_states as s where s.mart_id = any(%(feeding)s::text[])
    window tables as (partition by s.mart_id, s.upstream_mart is null)
)
select source, dqops.mart_resource(mart_id) as reader, state, 0 as more, mart_id, place from inputs
where place <= case when is_mart then %(marts)s else %(sources)s end
union all
select 'more::' || mart_id, dqops.mart_resource(mart_id), 'current', siblings - %(sources)s, mart_id, place from inputs
where not is_mart and place = %(sources)s + 1
union all
(select source, dqops.mart_resource(reader), 'current', 0, reader, 0 from fed limit %(marts)s)
order by mart_id, place;
