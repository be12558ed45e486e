-- name: target
select
    array(select attname::text from pg_catalog.pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped)
        as columns,
    array(
        select a.attname::text
        from pg_catalog.pg_index as i
        cross join unnest(i.indkey::smallint[]) with ordinality as k (attnum, place)
        join pg_catalog.pg_attribute as a on a.attrelid = c.oid and a.attnum = k.attnum
        where i.indrelid = c.oid and i.indisprimary and k.place <= i.indnkeyatts
        order by k.place
    ) as primary_key
from pg_catalog.pg_class as c
join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
where n.nspname = %(schema)s and c.relname = %(table)s and c.relkind in ('r', 'p');

-- name: origins
select n.nspname || '.' || c.relname as table_name, a.attname as column_name
from unnest(%(tables)s::oid[], %(columns)s::integer[]) with ordinality as origin (oid, attnum, place)
left join pg_catalog.pg_class as c using (oid)
left join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
left join pg_catalog.pg_attribute as a on a.attrelid = c.oid and a.attnum = origin.attnum
order by origin.place;
