-- name: served_rows
select mart_id, last_row_count from dqops.mart_definitions where last_refreshed_at is not null;

-- name: served
select last_row_count, shape_version, unique_index from dqops.mart_definitions where mart_id = %(mart)s;

-- name: pin_write_counts
-- A transaction keeps the counts that it first read, so a write that lands while the query runs leaves the mart due.
select count(dqops.write_signature(live_oid)) from dqops.mart_source_states
where mart_id = %(mart)s and signature is not null;

-- name: forget_sources
delete from dqops.mart_sources where mart_id = %(mart)s;

-- name: record_sources
-- The transaction holds a lock on exactly what the mart's query read, through whatever views and functions.
with locked as materialized (
    select distinct relation as oid from pg_catalog.pg_locks where pid = pg_backend_pid() and locktype = 'relation'
), used as (
    select c.oid, c.schema_name::text, c.table_name::text
    from locked join {{relations}} as c using (oid)
    where c.table_name <> %(staged)s and c.schema_name not in ('pg_catalog', 'information_schema', 'dqops')
        and not exists (select from pg_catalog.pg_inherits as i join locked on locked.oid = i.inhparent where i.inhrelid = c.oid)
)
insert into dqops.mart_sources (mart_id, schema_name, table_name, upstream_mart, version_id, signature)
select
    %(mart)s, used.schema_name, used.table_name, upstream.mart_id, version.id,
    case when upstream.mart_id is null and version.owned is not true then dqops.write_signature(used.oid) end
from used
left join dqops.mart_definitions as upstream
    on used.schema_name in ('mart', 'dqops_store') and upstream.mart_id = used.table_name collate "default"
left join lateral (
    select v.id, v.owned from dqops.raw_table_versions as v
    left join dqops.live_versions as live on live.version_id = v.id
    where v.schema_name = used.schema_name collate "default" and v.table_name = used.table_name collate "default"
    order by live.version_id is null, v.id desc limit 1
) as version on true
where (used.schema_name = 'mart' and upstream.mart_id is not null) is false; -- a mart's view stands for its table

-- name: record_success
with sources as (
    select
        array_agg(format('%%I.%%I', s.schema_name, s.table_name)) as tables,
        min(coalesce(v.loaded_at, upstream.source_data_oldest)) as oldest
    from dqops.mart_sources as s
    left join dqops.raw_table_versions as v on v.id = s.version_id
    left join dqops.mart_definitions as upstream on upstream.mart_id = s.upstream_mart
    where s.mart_id = %(mart)s
), history as (
    insert into dqops.mart_build_history (mart_id, status, row_count, seconds, inputs_hash, source_tables)
    select %(mart)s, 'built', %(rows)s, %(seconds)s, %(inputs_hash)s, tables from sources
)
update dqops.mart_definitions set
    sql_definition = %(sql)s, inputs_hash = %(inputs_hash)s, unique_index = %(unique_index)s,
    shape_version = %(shape_version)s, last_row_count = %(rows)s, last_refreshed_at = clock_timestamp(),
    source_data_oldest = (select oldest from sources), last_refresh_status = 'built'
where mart_id = %(mart)s;

-- name: record_failure
with history as (
    insert into dqops.mart_build_history (mart_id, status, inputs_hash, error)
    values (%(mart)s, %(status)s, %(inputs_hash)s, %(error)s)
)
update dqops.mart_definitions set last_refresh_status = %(status)s where mart_id = %(mart)s;
