-- name: live
select resource_identity, schema_name, table_name, version_id from dqops.live_tables;

-- name: columns
select s.position, v.owned, r.column_names as names
from unnest(%(schema_name)s::name[], %(table_name)s::name[], %(version_id)s::bigint[])
    with ordinality as s (schema_name, table_name, version_id, position)
join {{relations}} as r using (schema_name, table_name)
left join dqops.raw_table_versions as v on v.id = s.version_id;
