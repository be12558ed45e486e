-- name: start
-- This is the transaction's first look at the write counters, so it keeps these values of all of them.
select
    dqops.counters_started() as counters_started, pg_catalog.pg_current_snapshot()::text as snapshot,
    (select coalesce(jsonb_object_agg(mart_id, extract(epoch from last_refreshed_at)::text), '{}') from dqops.mart_definitions)
        as builds;

-- name: read_tables
-- The transaction holds a lock on exactly what the mart's query read, through whatever views and functions.
with locked as materialized (
    select distinct relation as oid from pg_catalog.pg_locks where pid = pg_backend_pid() and locktype = 'relation'
), used as (
    select c.oid, c.schema_name::text, c.table_name::text, c.kind, c.has_children, c.storage
    from locked join {{relations}} as c using (oid)
    where c.table_name <> %(staged)s and c.schema_name not in ('pg_catalog', 'information_schema', 'dqops')
        and not exists (select from pg_catalog.pg_inherits as i join locked on locked.oid = i.inhparent where i.inhrelid = c.oid)
), view_columns as materialized (
    select d.refobjid as oid, array_agg(distinct a.attname::text) as names
    from used
    join pg_catalog.pg_rewrite as rule on rule.ev_class = used.oid and used.kind = 'v'
    join pg_catalog.pg_depend as d on (d.classid, d.objid) = ('pg_catalog.pg_rewrite'::regclass, rule.oid)
    join pg_catalog.pg_attribute as a on (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
    group by 1
)
select
    used.schema_name, used.table_name, used.storage,
    case
        when upstream.mart_id is not null then 'mart'
        when used.kind = 'v' then 'view'
        when used.kind = 'f' then 'foreign'
        when used.has_children and exists (select from dqops.partitions(used.oid) where relkind = 'f') then 'foreign'
        else 'table'
    end as kind,
    coalesce(
        dqops.mart_resource(upstream.mart_id), version.resource_identity, dqops.watch_resource(used.schema_name, used.table_name)
    ) as resource_id,
    upstream.mart_id as upstream_mart, version.id as version_id, coalesce(version.owned, false) as owned,
    coalesce(version.loaded_at, upstream.source_data_oldest) as data_at,
    coalesce(view_columns.names, '{}') as view_columns
from used
left join view_columns using (oid)
left join dqops.mart_definitions as upstream
    on used.schema_name in ('mart', 'dqops_store') and upstream.mart_id = used.table_name collate "default"
left join lateral (
    select v.* from dqops.raw_table_versions as v
    left join dqops.live_versions as live on live.version_id = v.id
    where v.schema_name = used.schema_name collate "default" and v.table_name = used.table_name collate "default"
    order by live.version_id is null, v.id desc limit 1
) as version on true
where (used.schema_name = 'mart' and upstream.mart_id is not null) is false -- a mart's view stands for its table
order by 1, 2;

-- name: signatures
select
    wanted.schema_name, wanted.table_name,
    case
        -- The inserts of dqops's own load may be counted after the build, and are no change.
        when v.owned then concat_ws(
            '/', r.storage, greatest(pg_stat_get_tuples_inserted(r.oid), v.row_count),
            pg_stat_get_tuples_updated(r.oid) + pg_stat_get_tuples_deleted(r.oid)
        )
        else dqops.write_signature(r.oid)
    end as signature,
    dqops.definition_digest(r.oid) as definition
from jsonb_to_recordset(%(tables)s) as wanted (schema_name text, table_name text, version_id bigint)
join {{relations}} as r on (r.schema_name, r.table_name) = (wanted.schema_name::name, wanted.table_name::name)
left join dqops.raw_table_versions as v on v.id = wanted.version_id;

-- name: counts_writes
select current_setting('track_counts')::boolean;

-- name: record_attempt
insert into dqops.mart_attempts (mart_id, inputs) values (%(mart)s, %(inputs)s)
on conflict (mart_id) do update set inputs = excluded.inputs;

-- name: forget_sources
delete from dqops.mart_sources where mart_id = %(mart)s;

-- name: record_sources
with used as (
    select * from jsonb_to_recordset(%(inputs)s::jsonb -> 'tables') as t (
        schema_name text, table_name text, upstream_mart text, version_id bigint, owned boolean, signature text,
        definition text, storage text, look jsonb, data_at timestamptz
    )
), sources as (
    insert into dqops.mart_sources (mart_id, schema_name, table_name, upstream_mart, version_id, signature, definition, loaded_signature)
    select
        %(mart)s, schema_name, table_name, upstream_mart, version_id,
        case when upstream_mart is null and not owned then signature end, definition,
        md5(storage || '/' || (look ->> 'rows'))
    from used
)
update dqops.mart_definitions set inputs_hash = %(hash)s, source_data_oldest = (select min(data_at) from used)
where mart_id = %(mart)s;

-- name: record_looks
insert into dqops.mart_input_history (mart_id, resource_id, schema_name, table_name, look, overruled)
select %(mart)s, resource_id, schema_name, table_name, look, %(overruled)s
from jsonb_to_recordset(%(inputs)s::jsonb -> 'tables') as t (resource_id text, schema_name text, table_name text, look jsonb)
where look is not null and look is distinct from (
    select h.look from dqops.mart_input_history as h
    where (h.mart_id, h.resource_id) = (%(mart)s, t.resource_id) order by h.id desc limit 1
);

-- name: forget_old_looks
delete from dqops.mart_input_history where id = any(array(
    select id from (
        select id, row_number() over (partition by resource_id order by id desc) as recency
        from dqops.mart_input_history where mart_id = %(mart)s
    ) as looks
    where recency > %(keep)s
));

-- name: loaded_at
select id, loaded_at from dqops.raw_table_versions where id = any(%(versions)s::bigint[]);
