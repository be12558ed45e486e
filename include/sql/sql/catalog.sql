-- name: describe
-- For each wanted name, the relations that match it but for case: their columns, size and unique indexes.
select
    wanted.schema_name, wanted.table_name, n.nspname, c.relname,
    (
        select coalesce(json_agg(json_build_array(
            a.attname,
            format_type(a.atttypid, a.atttypmod),
            case
                when t.typcategory = 'A' then 'array'
                when t.typcategory = 'E' then 'enum'
                when t.typcategory = 'C' then 'record'
                when t.typtype <> 'd' then t.typname
                else (
                    with recursive beneath as (
                        select t.typname, t.typbasetype
                        union all
                        select b.typname, b.typbasetype from beneath join pg_catalog.pg_type b on b.oid = beneath.typbasetype
                    )
                    select typname from beneath where typbasetype = 0
                )
            end,
            a.attcollation not in (select oid from pg_catalog.pg_collation where not collisdeterministic)
        ) order by a.attnum), '[]')
        from pg_catalog.pg_attribute a
        join pg_catalog.pg_type t on t.oid = a.atttypid
        where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
    ) as columns,
    c.relkind in ('r', 'm') and not c.relhassubclass as addressable,
    case when c.relkind in ('r', 'm') and not c.relhassubclass and c.reltuples >= 0 then c.relpages end as pages,
    (
        select coalesce(json_agg(json_build_array(k.names, i.indisprimary, k.proves)), '[]')
        from pg_catalog.pg_index i, lateral (
            select
                array_agg(a.attname order by part.position) as names,
                -- An index lets NULLs repeat, which only a single-column key ignores; nor does it cover child tables.
                bool_and((a.attnotnull or i.indnkeyatts = 1) and part.collation_id = a.attcollation and o.opcdefault)
                    and (c.relkind = 'p' or not c.relhassubclass) as proves
            from unnest(i.indkey::int2[], i.indcollation::oid[], i.indclass::oid[])
                with ordinality as part (attnum, collation_id, class_id, position)
            join pg_catalog.pg_attribute a on a.attrelid = c.oid and a.attnum = part.attnum
            join pg_catalog.pg_opclass o on o.oid = part.class_id
        ) k
        where i.indrelid = c.oid and i.indisunique and i.indisvalid and i.indpred is null and i.indexprs is null
    ) as indexes
from unnest(%(schemas)s::text[], %(names)s::text[]) as wanted (schema_name, table_name)
join pg_catalog.pg_namespace n on lower(n.nspname::text) = lower(wanted.schema_name collate "C")
join pg_catalog.pg_class c on c.relnamespace = n.oid and lower(c.relname::text) = lower(wanted.table_name collate "C")
where c.relkind in ('r', 'p', 'v', 'm', 'f');
