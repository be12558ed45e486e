-- name: describe
-- The relations of exactly these names, found by the catalog's index: their columns, size and unique indexes.
select
    r.schema_name, r.table_name,
    (
        select coalesce(json_agg(json_build_array(
            name, declared, base, collation_oid not in (select oid from pg_catalog.pg_collation where not collisdeterministic),
            case when (select typtype = 'd' from pg_catalog.pg_type where oid = type_oid) then (
                with recursive beneath (oid, modifier, depth) as (
                    select a.type_oid, a.type_modifier, 0
                    union all
                    select d.typbasetype, d.typtypmod, depth + 1
                    from beneath join pg_catalog.pg_type as d on d.oid = beneath.oid and d.typtype = 'd'
                )
                select format_type(oid, modifier) from beneath order by depth desc limit 1
            ) end
        ) order by position), '[]')
        from {{columns}} as a where a.relation = r.oid
    ) as columns,
    r.kind in ('r', 'm') and not r.has_children as addressable,
    case when r.kind in ('r', 'm') and not r.has_children and r.reltuples >= 0 then r.relpages end as pages,
    (
        select coalesce(json_agg(json_build_array(k.names, i.indisprimary, k.proves)), '[]')
        from pg_catalog.pg_index i, lateral (
            select
                array_agg(a.attname order by part.position) as names,
                -- An index lets NULLs repeat, which only a single-column key ignores; nor does it cover child tables.
                -- A NOT NULL that is NOT VALID leaves the earlier NULLs in place.
                bool_and(part.collation_id = a.attcollation and o.opcdefault and (
                    i.indnkeyatts = 1 or a.attnotnull and not exists (
                        select from pg_catalog.pg_constraint
                        where conrelid = r.oid and contype = 'n' and conkey = array[a.attnum] and not convalidated
                    )
                )) and (r.kind = 'p' or not r.has_children) as proves
            from unnest(i.indkey::int2[], i.indcollation::oid[], i.indclass::oid[])
                with ordinality as part (attnum, collation_id, class_id, position)
            join pg_catalog.pg_attribute a on a.attrelid = r.oid and a.attnum = part.attnum
            join pg_catalog.pg_opclass o on o.oid = part.class_id
        ) k
        where i.indrelid = r.oid and i.indisunique and i.indisvalid and i.indpred is null and i.indexprs is null
    ) as indexes
from unnest(%(schemas)s::text[], %(names)s::text[]) as wanted (schema_name, table_name)
cross join lateral (
    select oid, schema_name, table_name, kind, has_children, reltuples, relpages from {{relations}} as r
    where r.table_name = wanted.table_name::name
        and r.schema_oid = (select oid from pg_catalog.pg_namespace where nspname = wanted.schema_name::name)
    limit 1
) as r;

-- name: alike
-- For each name, the only relation that differs from it by case. This reads the whole catalog.
select wanted.*, min(r.schema_name::text) as found_schema, min(r.table_name::text) as found_name
from unnest(%(schemas)s::text[], %(names)s::text[]) as wanted (schema_name, table_name)
join {{relations}} as r
    on lower(r.schema_name::text) = lower(wanted.schema_name collate "C")
    and lower(r.table_name::text) = lower(wanted.table_name collate "C")
group by 1, 2 having count(*) = 1;

-- name: locate
-- A stamp changes when the table is replaced, altered, written to or analysed. Nothing tells that of a view.
select
    wanted.schema_name, wanted.table_name, r.storage, r.kind in ('r', 'm') as has_addresses,
    case when r.kind in ('r', 'm', 'p') then dqops.write_signature(r.oid) || md5(concat_ws(
        '/', pg_stat_get_analyze_count(r.oid) + pg_stat_get_autoanalyze_count(r.oid),
        (
            select string_agg(concat_ws(' ', attname, atttypid, atttypmod), ',' order by attnum)
            from pg_catalog.pg_attribute where attrelid = r.oid and attnum > 0
        )
    )) end as stamp
from unnest(%(schemas)s::text[], %(names)s::text[]) as wanted (schema_name, table_name)
cross join lateral (
    select oid, kind, storage from {{relations}} as r
    where r.table_name = wanted.table_name::name
        and r.schema_oid = (select oid from pg_catalog.pg_namespace where nspname = wanted.schema_name::name)
    limit 1
) as r;

-- name: column_names
select column_names from {{relations}} as r where (schema_name, table_name) = (%(schema)s::name, %(name)s::name);

-- name: list
-- A partition is read through its table.
select schema_name::text as schema, table_name::text as name
from {{relations}} as r
where schema_name = %(schema)s::name and not (select relispartition from pg_catalog.pg_class where oid = r.oid)
order by table_name;
