-- name: edges
select source, reader, schema_name, table_name from dqops.lineage;

-- name: resources
-- Each name is `schema.table`.
select name, dqops.resource_of(split_part(name, '.', 1), substr(name, strpos(name, '.') + 1)) as resource_id
from unnest(%(names)s::text[]) as name;

-- name: query
-- The SQL that builds a resource or, if only the catalog has it, its view.
select
    coalesce(
        (select sql_definition from dqops.mart_definitions where mart_id = dqops.name_of('mart', %(resource)s)),
        (select max(compiled_sql) from dqops.dbt_nodes where resource_id = %(resource)s)
    ) as query,
    (
        select oid from {{relations}} as r
        where kind in ('v', 'm') and (schema_name, table_name) = (%(schema)s::name, %(table)s::name)
    ) as view;

-- name: findings
-- The findings that may be part of an incident. That of a contract comes with the results that it reports, unless
-- they are of another database.
select f.*, checked.relation, checked.results
from dqops.open_findings as f
left join dqops.contract_objects as o on f.resource_id = 'contract::' || o.contract_id || '::' || o.object_name
left join (
    select
        c.run, c.object_name, case when c.status = 'fail' then c.check_id else '' end as finding_key,
        min(c.schema_name || '.' || c.table_name) as relation,
        jsonb_agg(jsonb_build_object(
            'id', c.check_id, 'kind', c.kind, 'column', c.column_name, 'message', c.message, 'failed_rows', c.failed_rows
        )) as results
    from dqops.contract_objects as last
    join dqops.contract_runs as r on r.id = last.last_run
    join dqops.check_results as c on (c.run, c.object_name) = (last.last_run, last.object_name)
    where c.status in ('fail', 'error') and coalesce(r.database_name, current_database()) = current_database()
    group by 1, 2, 3
) as checked on (checked.run, checked.object_name, checked.finding_key) = (o.last_run, o.object_name, f.finding_key)
where f.severity > 'info' and f.muted_until is null and (%(around)s::bigint[] is null or f.first_seen_at between
    (select min(first_seen_at) - %(within)s from dqops.ingestion_findings where id = any(%(around)s::bigint[])) and
    (select max(first_seen_at) + %(within)s from dqops.ingestion_findings where id = any(%(around)s::bigint[])))
order by f.id;

-- name: dbt
select resource_id, kind, name, owner, url from dqops.dbt_resources where owner is not null or kind = 'exposure';

-- name: code_changes
-- When each dbt model's or mart's code last changed. For a mart, that is when the first build with it began.
select resource_id, changed_at, 'model' as kind, file as detail from dqops.dbt_resources where changed_at is not null
union all
select dqops.mart_resource(new.mart_id), h.built_at - make_interval(secs => coalesce(h.seconds, 0)), 'mart', null
from dqops.mart_copies as new
join dqops.mart_copies as old
    on old.mart_id = new.mart_id and (new.role, old.role) in (('held', 'served'), ('served', 'previous'))
join dqops.mart_build_history as h on h.id = new.build_id
where h.built_at >= %(since)s and new.build_id > old.build_id
    and split_part(new.sql_definition, '/* the mart''s own SQL */', -1)
        <> split_part(old.sql_definition, '/* the mart''s own SQL */', -1);

-- name: new_versions
select distinct on (resource_identity)
    resource_identity as resource_id, registered_at as changed_at, 'version' as kind, version::text as detail
from dqops.raw_table_versions
where resource_identity in (select unnest(%(resources)s::text[])) and registered_at between %(since)s and %(until)s
order by resource_identity, version desc;
