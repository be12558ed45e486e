-- name: copied_columns
-- The columns in which a copy equals its row: all but those that get a serial number or a UUID. A time may tell
-- snapshots apart.
select array(
    select a.attname::text from pg_catalog.pg_attribute as a
    left join pg_catalog.pg_attrdef as d on (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    where a.attrelid = %(table)s::regclass and a.attnum > 0 and not a.attisdropped and a.attname <> all(%(own)s)
        and has_column_privilege(a.attrelid, a.attnum, 'select')
        and (a.attidentity <> '' or pg_get_expr(d.adbin, d.adrelid) ~* 'nextval\(|uuid\w*\(') is not true
    order by a.attnum
);

-- name: groups
select copies, count(*) as different
from (select count(*) as copies from {table} as stored where {condition} group by {row}) as grouped
group by copies;
