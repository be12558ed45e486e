-- The resource that a relation stands for: a mart, a source that it is a version of, or else itself.
create function dqops.resource_of(schema_name text, table_name text) returns text language sql stable strict as $$
    select coalesce(
        (
            select dqops.mart_resource(mart_id) from dqops.mart_definitions
            where $1 in ('mart', 'dqops_store') and mart_id = $2 collate "default"
        ),
        (
            select resource_identity from dqops.raw_table_versions as v
            where v.schema_name = $1 collate "default" and v.table_name = $2 collate "default" order by id desc limit 1
        ),
        dqops.watch_resource($1, $2)
    )
$$;

-- dbt's relations and exposures, as resources.
create view dqops.dbt_resources as
select
    case when kind = 'exposure' then 'exposure::' || unique_id else dqops.resource_of(schema_name, table_name) end
        as resource_id,
    unique_id, kind, name, schema_name, table_name, owner, url, file, changed_at, compiled_sql
from dqops.dbt_nodes
where kind = 'exposure' or table_name is not null;

-- What is built from what. `schema_name` and `table_name` are the relation by which the reader knows its source.
create view dqops.lineage as
with views as materialized (
    select distinct w.ev_class as reader, d.refobjid as source
    from pg_catalog.pg_rewrite as w
    join pg_catalog.pg_depend as d on (d.classid, d.objid) = ('pg_catalog.pg_rewrite'::regclass, w.oid)
    where w.ev_type = '1' and w.ev_class >= 16384 -- not PostgreSQL's own
        and d.refclassid = 'pg_catalog.pg_class'::regclass and d.refobjid <> w.ev_class
), relations as materialized (
    select
        c.oid, n.nspname::text collate "default" as schema_name, c.relname::text collate "default" as table_name,
        dqops.resource_of(n.nspname, c.relname) collate "default" as resource_id
    from pg_catalog.pg_class as c join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
    where c.oid in (select reader from views union select source from views) and n.nspname <> 'dqops'
), dbt as materialized (
    select resource_id, unique_id, schema_name, table_name from dqops.dbt_resources
)
select * from (
    select source, dqops.mart_resource(mart_id) as reader, schema_name, table_name from dqops.mart_lineage
    union all
    select s.resource_id, r.resource_id, s.schema_name, s.table_name
    from views join relations as s on s.oid = views.source join relations as r on r.oid = views.reader
    union all
    select s.resource_id, r.resource_id, s.schema_name, s.table_name
    from dqops.dbt_edges as p join dbt as s on s.unique_id = p.parent join dbt as r on r.unique_id = p.child
) as edges
where source <> reader;

-- folded: told as an effect of the finding `cause_id`. It is due again if it outlives that finding.
alter table dqops.alert_outbox
    drop constraint alert_outbox_status_check,
    add constraint alert_outbox_status_check check (status in ('queued', 'held', 'sent', 'counted', 'folded')),
    add column cause_id bigint;

-- The errors and columns that a message's parameters name, at any depth. Counts and times are left out.
create function dqops.faults_named(params jsonb) returns jsonb language sql immutable
return jsonb_path_query_array(params, '$.**.error ? (@.type() == "string")')
    || jsonb_path_query_array(params, '$.**.reason ? (@.type() == "string")')
    || jsonb_path_query_array(params, '$.**.column ? (@.type() == "string")')
    || jsonb_path_query_array(params, '$.**.columns[*]');
