-- name: target
select
    c.column_names as columns,
    array(
        select a.attname::text
        from pg_catalog.pg_index as i
        cross join unnest(i.indkey::smallint[]) with ordinality as k (attnum, place)
        join pg_catalog.pg_attribute as a on a.attrelid = c.oid and a.attnum = k.attnum
        where i.indrelid = c.oid and i.indisprimary and k.place <= i.indnkeyatts
        order by k.place
    ) as primary_key
from {{relations}} as c
where (schema_name, table_name) = (%(schema)s::name, %(table)s::name) and kind in ('r', 'p');

-- name: origins
select c.schema_name || '.' || c.table_name as table_name, a.attname as column_name
from unnest(%(tables)s::oid[], %(columns)s::integer[]) with ordinality as origin (oid, attnum, place)
left join {{relations}} as c using (oid)
left join pg_catalog.pg_attribute as a on a.attrelid = c.oid and a.attnum = origin.attnum
order by origin.place;
