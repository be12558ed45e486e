-- name: storage
select t.schema_name, t.table_name, c.oid || '/' || c.relfilenode as storage,
    array(
        select attname::text from pg_catalog.pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped
        order by attnum
    ) as columns
from jsonb_to_recordset(%(tables)s) as t (schema_name text, table_name text)
join pg_catalog.pg_namespace as n on n.nspname = t.schema_name
join pg_catalog.pg_class as c on c.relnamespace = n.oid and c.relname = t.table_name
where c.relkind in ('r', 'p', 'v', 'm', 'f');

-- name: versions
select * from dqops.raw_table_versions where resource_identity = any(%(identities)s) order by version;

-- name: insert
insert into dqops.raw_table_versions (
    resource_identity, version, schema_name, table_name, storage, loaded_at,
    source_file_hash, parser_version, normalization_version, evidence_address, status, rejection
)
select
    resource_identity, version, schema_name, table_name, storage, coalesce(loaded_at, now()),
    source_file_hash, parser_version, normalization_version, evidence_address, status, rejection
from jsonb_populate_recordset(null::dqops.raw_table_versions, %(versions)s)
returning id;

-- name: promote
-- A new version becomes live if its table exists and no later one is live already.
insert into dqops.live_versions (resource_identity, version_id)
select distinct on (v.resource_identity) v.resource_identity, v.id
from dqops.raw_table_versions as v
left join dqops.live_tables as live using (resource_identity)
where v.id = any(%(ids)s) and v.status = 'accepted' and v.storage is not null and v.version > coalesce(live.version, 0)
order by v.resource_identity, v.version desc
on conflict (resource_identity) do update set version_id = excluded.version_id;
