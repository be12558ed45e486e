-- name: pin_write_counts
-- A transaction keeps the counts that it first read, so a write that lands while the query runs leaves the mart due.
select count(dqops.write_signature(live_oid)) from dqops.mart_source_states
where mart_id = %(mart)s and signature is not null;

-- name: read_tables
-- The transaction holds a lock on exactly what the mart's query read, through whatever views and functions.
with locked as materialized (
    select distinct relation as oid from pg_catalog.pg_locks where pid = pg_backend_pid() and locktype = 'relation'
), used as (
    select c.oid, c.schema_name::text, c.table_name::text
    from locked join {{relations}} as c using (oid)
    where c.table_name <> %(staged)s and c.schema_name not in ('pg_catalog', 'information_schema', 'dqops')
        and not exists (select from pg_catalog.pg_inherits as i join locked on locked.oid = i.inhparent where i.inhrelid = c.oid)
)
select
    used.schema_name, used.table_name, upstream.mart_id as upstream_mart, version.id as version_id,
    case when upstream.mart_id is null and version.owned is not true then dqops.write_signature(used.oid) end as signature,
    coalesce(version.loaded_at, upstream.source_data_oldest) as data_at
from used
left join dqops.mart_definitions as upstream
    on used.schema_name in ('mart', 'dqops_store') and upstream.mart_id = used.table_name collate "default"
left join lateral (
    select v.id, v.owned, v.loaded_at from dqops.raw_table_versions as v
    left join dqops.live_versions as live on live.version_id = v.id
    where v.schema_name = used.schema_name collate "default" and v.table_name = used.table_name collate "default"
    order by live.version_id is null, v.id desc limit 1
) as version on true
where (used.schema_name = 'mart' and upstream.mart_id is not null) is false; -- a mart's view stands for its table

-- name: record_attempt
insert into dqops.mart_attempts (mart_id, inputs) values (%(mart)s, %(inputs)s)
on conflict (mart_id) do update set inputs = excluded.inputs;

-- name: forget_sources
delete from dqops.mart_sources where mart_id = %(mart)s;

-- name: record_sources
with used as (
    select * from jsonb_to_recordset(%(tables)s) as t (
        schema_name text, table_name text, upstream_mart text, version_id bigint, signature text, data_at timestamptz
    )
), sources as (
    insert into dqops.mart_sources (mart_id, schema_name, table_name, upstream_mart, version_id, signature)
    select %(mart)s, used.schema_name, used.table_name, used.upstream_mart, version.id, used.signature
    from used left join dqops.raw_table_versions as version on version.id = used.version_id
)
update dqops.mart_definitions set inputs_hash = %(hash)s, source_data_oldest = (select min(data_at) from used)
where mart_id = %(mart)s;
