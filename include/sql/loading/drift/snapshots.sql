-- name: resources
select resource_identity as resource_id from dqops.raw_table_versions
union
select 'watch::' || n.nspname || '.' || c.relname
from pg_catalog.pg_class as c
join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
where n.nspname = any(%(watch)s::name[]) and n.nspname not in ('mart', 'dqops_store', 'dqops')
    and c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition
    and not exists (
        select from dqops.raw_table_versions as v
        where v.schema_name = n.nspname::text collate "default" and v.table_name = c.relname::text collate "default"
    );

-- name: versions
-- Each resource's latest version, those that came after its latest snapshot, and any whose values are yet to be read.
select * from (
    select
        v.id, v.resource_identity, v.version, v.schema_name, v.table_name, v.storage, v.status, v.rejection,
        v.parser_version, v.normalization_version, v.parse_settings, v.source_file_hash,
        snapshot.source, snapshot.source is not null and snapshot.stamp is null and snapshot.source = 'none' as incomplete,
        v.version < max(snapshot.version) over (partition by v.resource_identity) as passed,
        v.version = max(v.version) over (partition by v.resource_identity) as is_latest,
        v.version < max(v.version) over (partition by v.resource_identity, v.schema_name, v.table_name) as overwritten
    from dqops.raw_table_versions as v
    left join dqops.schema_snapshots as snapshot on snapshot.version_id = v.id
    where v.resource_identity = any(%(ids)s) and v.status <> 'reverted'
) as version
where is_latest or (source is null and passed is not true) or incomplete
order by resource_identity, version;

-- name: relations
-- A stamp changes when the table is replaced, altered, written to or analysed. Nothing tells that of a view.
select
    wanted.schema_name, wanted.table_name, c.oid || '/' || c.relfilenode as storage,
    c.relkind in ('r', 'm') as has_addresses,
    case when c.relkind in ('r', 'm', 'p') then dqops.write_signature(c.oid) || md5(concat_ws(
        '/', pg_stat_get_analyze_count(c.oid) + pg_stat_get_autoanalyze_count(c.oid),
        (
            select string_agg(concat_ws(' ', attname, atttypid, atttypmod), ',' order by attnum)
            from pg_catalog.pg_attribute where attrelid = c.oid and attnum > 0
        )
    )) end as stamp
from unnest(%(schemas)s::text[], %(tables)s::text[]) as wanted (schema_name, table_name)
cross join lateral (
    select c.oid, c.relfilenode, c.relkind from pg_catalog.pg_class as c
    where c.relname = wanted.table_name::name and c.relkind in ('r', 'p', 'v', 'm', 'f')
        and c.relnamespace = (select oid from pg_catalog.pg_namespace where nspname = wanted.schema_name::name)
    limit 1
) as c;

-- name: plain
-- Tables and materialized views, whose first rows cost next to nothing.
select wanted.schema_name, wanted.table_name
from unnest(%(schemas)s::text[], %(tables)s::text[]) as wanted (schema_name, table_name)
where (
    select c.relkind in ('r', 'm') from pg_catalog.pg_class as c
    where c.relname = wanted.table_name::name
        and c.relnamespace = (select oid from pg_catalog.pg_namespace where nspname = wanted.schema_name::name)
);
