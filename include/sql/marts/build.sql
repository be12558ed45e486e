-- name: served_rows
select mart_id, last_row_count from dqops.mart_definitions where last_refreshed_at is not null;

-- name: served
select last_row_count, shape_version, unique_index from dqops.mart_definitions where mart_id = %(mart)s;

-- name: record_success
with sources as (
    select array_agg(format('%%I.%%I', schema_name, table_name)) as tables from dqops.mart_sources where mart_id = %(mart)s
), history as (
    insert into dqops.mart_build_history (mart_id, status, row_count, seconds, inputs_hash, source_tables)
    select %(mart)s, 'built', %(rows)s, %(seconds)s, %(inputs_hash)s, tables from sources
)
update dqops.mart_definitions set
    sql_definition = %(sql)s, unique_index = %(unique_index)s,
    shape_version = %(shape_version)s, last_row_count = %(rows)s, last_refreshed_at = clock_timestamp(),
    last_refresh_status = 'built'
where mart_id = %(mart)s;

-- name: record_failure
with history as (
    insert into dqops.mart_build_history (mart_id, status, inputs_hash, error)
    values (%(mart)s, %(status)s, %(inputs_hash)s, %(error)s)
)
update dqops.mart_definitions set last_refresh_status = %(status)s where mart_id = %(mart)s;
