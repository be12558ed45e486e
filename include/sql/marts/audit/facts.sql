-- name: marts
with sources as (
    select
        s.mart_id, count(*) as sources,
        case when bool_and(c.reltuples >= 0) then sum(c.reltuples::bigint)::bigint end as source_rows,
        array_agg(label order by label) filter (where s.state = 'lost') as lost,
        array_agg(label order by label) filter (where s.state = 'superseded') as superseded
    from dqops.mart_source_states as s
    cross join lateral (select coalesce(s.resource_identity, s.schema_name || '.' || s.table_name)) as named (label)
    left join pg_catalog.pg_class as c on c.oid = s.live_oid and c.relkind <> 'v'
    group by s.mart_id
)
select
    m.mart_id, m.last_row_count, m.last_refresh_status, m.last_refreshed_at is not null as built,
    m.mart_id in (select mart_id from dqops.blocked_marts) as blocked,
    split_part(m.sql_definition, %(authored)s, -1) as sql, -- without the resolved macros, which can run to megabytes
    m.coverage,
    (
        select coalesce(json_agg(json_build_array(c.name, c.type, dqops.type_named(c.type)::bigint, false, c.description)), '[]')
        from jsonb_to_recordset(m.canonical_columns) as c (name text, type text, description text)
    ) as canonical_columns,
    ( -- nothing rebuilds a manual mart when one of these is replaced
        select c.inputs -> 'functions' from dqops.mart_copies as c
        where (c.mart_id, c.role, m.refresh_policy) = (m.mart_id, 'served', 'manual')
    ) as functions,
    coalesce(s.sources, 0) as sources, s.source_rows, s.lost, s.superseded
from dqops.mart_definitions as m
left join sources as s using (mart_id);

-- name: relations
with relation as (
    select
        r.*, r.oid in (select oid from {{watched}} as w) as watched,
        r.oid in (
            select relation from pg_catalog.pg_locks
            where locktype = 'relation' and mode = 'AccessExclusiveLock'
                and database = (select oid from pg_catalog.pg_database where datname = current_database())
        ) as busy
    from {{relations}} as r
    where r.schema_name in ('mart', 'dqops_store') and not r.is_partition or r.oid in (select oid from {{watched}} as w)
)
select
    r.schema_name::text, r.table_name::text as name, r.watched, r.busy, r.is_populated as populated,
    exists (select from pg_catalog.pg_index where indrelid = r.oid and indisprimary) as has_primary_key,
    case
        -- A zero may be from before the last load, which the write counters would show.
        when r.reltuples = 0 and r.kind <> 'p' and r.watched then pg_catalog.pg_stat_get_live_tuples(r.oid)
        else r.estimated_rows
    end as estimated_rows,
    (
        select coalesce(json_agg(json_build_array(
            a.name, declared, type_oid::bigint, category = 'S',
            coalesce(dbt.column_descriptions ->> lower(a.name), d.description),
            case when category = 'S' and r.kind <> 'v' then (
                -- About sixteen values, spread over the planner's statistics. Three are enough to show that they are words.
                select array(
                    select left(value, 40) from unnest(known) with ordinality as sample (value, n)
                    where n %% (cardinality(known) / 16 + 1) = 0
                    limit case when known[cardinality(known) / 2 + 1] ~ '^[^0-9]{5}' then 3 end
                )
                from (
                    select array_cat(most_common_vals::text::text[], histogram_bounds::text::text[]) as known
                    from pg_catalog.pg_stats as s
                    where (s.schemaname, s.tablename, s.attname) = (r.schema_name, r.table_name, a.name)
                    limit 1
                ) as statistics
            ) end
        ) order by position), '[]')
        from {{columns}} as a
        left join pg_catalog.pg_description as d
            on (d.objoid, d.classoid, d.objsubid) = (r.oid, 'pg_catalog.pg_class'::regclass, a.position)
        where a.relation = r.oid
    ) as columns,
    rule.aggregates,
    case
        when rule.aggregates and not r.busy then dqops.view_definition(r.oid)
        when not r.has_rules and dbt.kind = 'model' and dbt.compiled_sql ~* '\mgroup\s+by\M|\m(sum|avg)\s*\('
            then dbt.compiled_sql
    end as sql,
    (dbt.materialized in ('table', 'incremental') and dbt.compiled_sql is null and dbt.file like '%%.sql') is true as lacks_sql,
    (dbt.kind = 'source' and r.schema_name <> all(%(watch)s::name[])) is true as is_raw
from relation as r
left join dqops.dbt_relations as dbt on (dbt.schema_name::name, dbt.table_name::name) = (r.schema_name, r.table_name)
cross join lateral (
    -- Only a view that aggregates can filter before it does, so only those are fetched and parsed.
    select r.watched and r.has_rules and exists (
        select from pg_catalog.pg_rewrite where ev_class = r.oid and ev_action::text ~ ':hasAggs true|:groupClause \('
    )
    offset 0
) as rule (aggregates);

-- name: missing_schemas
select unnest(%(watch)s::text[]) as name except select nspname from pg_catalog.pg_namespace order by 1;

-- name: traffic
select relation, count(*) from dqops.query_analytics where queried_at > now() - interval '30 days' group by relation;
