-- name: nodes
select * from dqops.dbt_nodes;

-- name: relations
-- Without their SQL, which is most of their size.
select
    unique_id, kind, name, schema_name, table_name, materialized, parents, owner, description, column_descriptions,
    classification, tags, url, file, time_column, checksum, changed_at
from dqops.dbt_relations where resource_id = any(%(resources)s::text[]);

-- name: store_nodes
insert into dqops.dbt_nodes (
    unique_id, kind, name, schema_name, table_name, materialized, parents, owner, description, column_descriptions,
    classification, tags, url, file, time_column, checksum, changed_at, compiled_sql
)
select
    unique_id, kind, name, schema_name, table_name, materialized, parents, owner, description, column_descriptions,
    classification, tags, url, file, time_column, checksum, changed_at, compiled_sql
from jsonb_populate_recordset(null::dqops.dbt_nodes, %(rows)s);

-- name: drop_nodes
delete from dqops.dbt_nodes where unique_id = any(%(ids)s::text[]);

-- name: results
select * from dqops.dbt_results;

-- name: store_results
insert into dqops.dbt_results select * from jsonb_populate_recordset(null::dqops.dbt_results, %(rows)s);

-- name: drop_results
delete from dqops.dbt_results where unique_id = any(%(ids)s::text[]);

-- name: has_state
select exists (select from dqops.dbt_nodes)
    or exists (select from dqops.ingestion_findings where mode = 'dbt' and resolved_at is null);

-- name: absent
select resource_id from dqops.dbt_relations as n
where not exists (
    select from {{relations}} as r where (r.schema_name, r.table_name) = (n.schema_name::name, n.table_name::name)
);

-- name: dbt_is_connected
select exists (select from pg_catalog.pg_stat_activity where application_name = 'dbt' and datname = current_database());

-- name: open_findings
select resource_id, detector, finding_key from dqops.ingestion_findings where mode = 'dbt' and resolved_at is null;

-- name: is_installed
select to_regclass('dqops.dbt_nodes') is not null;
