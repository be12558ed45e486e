-- name: select
select * from dqops.mart_copies
where mart_id = %(mart)s and pg_catalog.to_regclass(format('dqops_store.%%I', table_name)) is not null;

-- name: keep
insert into dqops.mart_copies (
    mart_id, role, table_name, build_id, row_count, digest, null_shares, overruled, sql_definition, unique_index, inputs,
    quarantine
) values (
    %(mart_id)s, %(role)s, %(table_name)s, %(build_id)s, %(row_count)s, %(digest)s, %(null_shares)s, %(overruled)s,
    %(sql_definition)s, %(unique_index)s, %(inputs)s, %(quarantine)s
);

-- name: forget
delete from dqops.mart_copies where mart_id = %(mart)s and role = %(role)s;

-- name: add_to_history
with latest as (
    update dqops.mart_definitions set last_refresh_status = %(status)s, postponements = 0 where mart_id = %(mart_id)s
)
insert into dqops.mart_build_history (
    mart_id, status, row_count, seconds, inputs_hash, digest, null_shares, overruled, source_tables
)
select
    %(mart_id)s, %(status)s, %(row_count)s, %(seconds)s, %(hash)s, %(digest)s, %(null_shares)s, %(overruled)s,
    array_agg(format('%%I.%%I', schema, name))
from jsonb_to_recordset(%(tables)s) as source (schema text, name text)
returning id;

-- name: record_serving
update dqops.mart_definitions set
    sql_definition = %(sql_definition)s, unique_index = %(unique_index)s, last_row_count = %(row_count)s,
    last_refreshed_at = clock_timestamp()
where mart_id = %(mart_id)s;

-- name: is_granted
select bool_and(has_table_privilege(role, format('mart.%%I', %(mart)s::text), 'select')) is not false
from unnest(%(roles)s::text[]) as role;
