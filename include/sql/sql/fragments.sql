-- The one reading of PostgreSQL's catalog. Any query may hold {{name}} where a table would stand.
-- The planner drops the columns that a query does not use, so they cost nothing. None of this locks a relation.

-- name: relations
-- Tables, views, materialized views and foreign tables. It also runs on databases that have no schema dqops.
select
    c.oid, n.nspname as schema_name, c.relname as table_name, c.relnamespace as schema_oid, c.relowner as owner,
    c.relkind as kind, c.relispartition as is_partition, c.relhassubclass as has_children, c.relhasrules as has_rules,
    c.relispopulated as is_populated, c.relpages, c.reltuples,
    c.oid || '/' || c.relfilenode as storage, -- changes when the table is replaced or truncated
    array(
        select attname::text from pg_catalog.pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped
        order by attnum
    ) as column_names,
    -- NULL if it was never analysed. A partitioned table's rows are those of its leaves.
    case
        when c.relkind = 'p' then (
            with recursive tree (oid) as (
                select c.oid union all select i.inhrelid from tree join pg_catalog.pg_inherits as i on i.inhparent = tree.oid
            )
            select sum(leaf.reltuples::bigint)::bigint from tree join pg_catalog.pg_class as leaf using (oid)
            where leaf.relkind <> 'p' having min(leaf.reltuples) >= 0
        )
        when c.relkind <> 'v' and c.reltuples >= 0 then c.reltuples::bigint
    end as estimated_rows
from pg_catalog.pg_class as c
join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
where c.relkind in ('r', 'p', 'v', 'm', 'f')

-- name: columns
select
    a.attrelid as relation, a.attnum as position, a.attname as name, a.attnotnull as not_null,
    a.atttypid as type_oid, a.atttypmod as type_modifier, a.attcollation as collation_oid,
    format_type(a.atttypid, a.atttypmod) as declared, t.typcategory as category,
    -- The type beneath any domain.
    case
        when t.typcategory = 'A' then 'array'
        when t.typcategory = 'E' then 'enum'
        when t.typcategory = 'C' then 'record'
        when t.typtype <> 'd' then t.typname
        else (
            with recursive beneath as (
                select t.typname, t.typbasetype
                union all
                select b.typname, b.typbasetype from beneath join pg_catalog.pg_type as b on b.oid = beneath.typbasetype
            )
            select typname from beneath where typbasetype = 0
        )
    end as base
from pg_catalog.pg_attribute as a
left join pg_catalog.pg_type as t on t.oid = a.atttypid
where a.attnum > 0 and not a.attisdropped

-- name: watched
-- The relations of the schemas in the parameter `watch` and those of dbt, less partitions and what dqops itself keeps.
-- Text that is made from a catalog's name has the collation "C", under which no index of ours could find it.
select dqops.watch_resource(r.schema_name, r.table_name) collate "default" as resource_id, r.*
from {{relations}} as r
where not r.is_partition and (
        r.schema_name = any(%(watch)s::name[])
        or (r.schema_name, r.table_name) in (select schema_name::name, table_name::name from dqops.dbt_relations)
    )
    and strpos(r.table_name, '__dbt_tmp') = 0 and strpos(r.table_name, '__dbt_backup') = 0 -- dbt's, while it builds
    and r.schema_name not in ('dqops', 'dqops_staging', 'dqops_store')
    and not (r.schema_name = 'mart' and r.table_name in (select mart_id::name from dqops.mart_definitions))
