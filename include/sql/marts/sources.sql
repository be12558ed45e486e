-- name: live
select resource_identity, schema_name, table_name, version_id from dqops.live_tables;

-- name: columns
select s.position, v.owned, array(
    select attname::text from pg_catalog.pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped
    order by attnum
) as names
from unnest(%(schema_name)s::name[], %(table_name)s::name[], %(version_id)s::bigint[])
    with ordinality as s (schema_name, table_name, version_id, position)
join pg_catalog.pg_namespace as n on n.nspname = s.schema_name
join pg_catalog.pg_class as c on c.relnamespace = n.oid and c.relname = s.table_name
left join dqops.raw_table_versions as v on v.id = s.version_id;
