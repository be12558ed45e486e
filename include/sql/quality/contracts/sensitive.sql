-- Names are in lower case, here and in `relations`, which lists objects with a schema and a name.

-- name: has_state
select exists (
    select from {{relations}} as r
    where (schema_name, table_name) = ('dqops', 'sensitive_columns') and has_table_privilege(oid, 'select')
        and has_schema_privilege(schema_oid, 'usage')
);

-- name: remembered
select * from dqops.sensitive_columns;

-- name: named
select lower(schema_name) as schema, lower(table_name) as name from {{relations}} as r
where lower(table_name) = any(%(names)s::text[]);

-- name: columns
select wanted.*, r.column_names
from jsonb_to_recordset(%(relations)s) as wanted (schema text, name text)
join {{relations}} as r on (lower(r.schema_name), lower(r.table_name)) = (wanted.schema, wanted.name);

-- name: links
-- The views that read these relations or are among them, and their partitions and parents.
with wanted as materialized (
    select r.oid from jsonb_to_recordset(%(relations)s) as wanted (schema text, name text)
    join {{relations}} as r on (lower(r.schema_name), lower(r.table_name)) = (wanted.schema, wanted.name)
), links (source, reader, is_view) as (
    select d.refobjid, w.ev_class, true
    from pg_catalog.pg_rewrite as w
    join pg_catalog.pg_depend as d on d.classid = w.tableoid and d.objid = w.oid
    where d.refclassid = 'pg_catalog.pg_class'::regclass and d.refobjid <> w.ev_class and w.ev_type = '1'
        and (d.refobjid in (table wanted) or w.ev_class in (table wanted))
    union
    select inhparent, inhrelid, false from pg_catalog.pg_inherits where inhparent in (table wanted)
    union
    select inhrelid, inhparent, false from pg_catalog.pg_inherits where inhrelid in (table wanted)
)
select
    array[lower(s.schema_name), lower(s.table_name)] as source, array[lower(r.schema_name), lower(r.table_name)] as reader,
    -- A mart's view shows its table as it is.
    case when s.schema_name = 'dqops_store' and r.schema_name = 'mart' then 'select *' end as query,
    case when is_view then r.oid end as view
from links
join {{relations}} as s on s.oid = links.source
join {{relations}} as r on r.oid = links.reader;

-- name: marts
-- The marts that read these relations or are among them.
with wanted as materialized (
    select array[schema, name] as relation from jsonb_to_recordset(%(relations)s) as wanted (schema text, name text)
), marts as (
    select
        case
            when s.upstream_mart is null then array[lower(s.schema_name), lower(s.table_name)]
            else array['mart', lower(s.upstream_mart)]
        end as source,
        array['mart', lower(m.mart_id)] as reader, m.sql_definition as query
    from dqops.mart_sources as s join dqops.mart_definitions as m using (mart_id)
)
select * from marts where source in (table wanted) or reader in (table wanted);

-- name: dbt_classified
select lower(schema_name) as schema, lower(table_name) as name, classification from dqops.dbt_nodes
where classification is not null and table_name is not null;

-- name: dbt
-- The tables that dbt builds from these relations, or that are among them. One without SQL counts as an unreadable view.
with wanted as materialized (
    select array[schema, name] as relation from jsonb_to_recordset(%(relations)s) as wanted (schema text, name text)
), links as (
    select
        array[lower(p.schema_name), lower(p.table_name)] as source, array[lower(n.schema_name), lower(n.table_name)] as reader,
        n.compiled_sql as query, case when n.compiled_sql is null then r.oid end as view
    from dqops.dbt_edges as edge
    join dqops.dbt_nodes as p on p.unique_id = edge.parent
    join dqops.dbt_nodes as n on n.unique_id = edge.child
    join {{relations}} as r on (r.schema_name, r.table_name) = (n.schema_name::name, n.table_name::name)
    where p.table_name is not null and r.kind not in ('v', 'm')
)
select * from links where source in (table wanted) or reader in (table wanted);

-- name: functions
-- Users' functions. Of one whose body is stored parsed, the columns and functions that it uses stand for its text.
select lower(p.proname) as name, concat_ws(' ', p.prosrc, (
    select string_agg((pg_catalog.pg_identify_object(refclassid, refobjid, refobjsubid)).identity, ' ')
    from pg_catalog.pg_depend
    where (classid, objid) = (p.tableoid, p.oid) and refclassid in (p.tableoid, 'pg_catalog.pg_class'::regclass)
)) as definition
from pg_catalog.pg_proc as p join pg_catalog.pg_namespace as n on n.oid = p.pronamespace
where n.nspname not in ('pg_catalog', 'information_schema', 'dqops')
    and not exists (select from pg_catalog.pg_depend where (classid, objid, deptype) = (p.tableoid, p.oid, 'e'));

-- name: calling_views
select distinct lower(r.schema_name) as schema, lower(r.table_name) as name, r.oid as view
from pg_catalog.pg_proc as p
join pg_catalog.pg_depend as d on (d.refclassid, d.refobjid) = (p.tableoid, p.oid)
join pg_catalog.pg_rewrite as w on (w.tableoid, w.oid) = (d.classid, d.objid) and w.ev_type = '1'
join {{relations}} as r on r.oid = w.ev_class
where lower(p.proname) = any(%(functions)s::text[]);

-- name: built_by_queries
select 'mart' as schema, lower(mart_id) as name, sql_definition as query from dqops.mart_definitions
union all
select lower(schema_name), lower(table_name), compiled_sql from dqops.dbt_nodes
where table_name is not null and compiled_sql is not null;

-- name: versions
select
    array[lower(own.schema_name), lower(own.table_name)] as source,
    array[lower(other.schema_name), lower(other.table_name)] as reader, null as query
from jsonb_to_recordset(%(relations)s) as wanted (schema text, name text)
join dqops.raw_table_versions as own on (lower(own.schema_name), lower(own.table_name)) = (wanted.schema, wanted.name)
join dqops.raw_table_versions as other on other.resource_identity = own.resource_identity
where (own.schema_name, own.table_name) <> (other.schema_name, other.table_name);

-- name: newest_tables
-- Of each resource that has had a contract, or is of these portals. `source` is its bundle, or else itself.
with resources as (
    select resource_identity, max(id) as newest, array_remove(array_agg(distinct contract), null) as contracts
    from dqops.raw_table_versions where table_name is not null
    group by resource_identity
    having count(contract) > 0 or split_part(resource_identity, '::', 1) = any(%(portals)s::text[])
)
select r.resource_identity, r.contracts, v.schema_name, v.table_name, coalesce(p.bundle_id, r.resource_identity) as source
from resources as r
join dqops.raw_table_versions as v on v.id = r.newest
left join dqops.bundle_parts as p on p.resource_identity = r.resource_identity;
