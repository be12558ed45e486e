-- name: storage
select t.schema_name, t.table_name, r.storage, r.column_names
from jsonb_to_recordset(%(tables)s) as t (schema_name text, table_name text)
join {{relations}} as r on (r.schema_name, r.table_name) = (t.schema_name::name, t.table_name::name);

-- name: versions
select * from dqops.raw_table_versions where resource_identity = any(%(identities)s) order by version;

-- name: insert
insert into dqops.raw_table_versions (
    resource_identity, version, schema_name, table_name, storage, loaded_at,
    source_file_hash, parser_version, normalization_version, libraries, evidence_address, status, rejection, contract
)
select
    resource_identity, version, schema_name, table_name, storage, coalesce(loaded_at, now()),
    source_file_hash, parser_version, normalization_version, libraries, evidence_address, status, rejection, contract
from jsonb_populate_recordset(null::dqops.raw_table_versions, %(versions)s)
returning id, resource_identity, version;

-- name: live
select
    resource_identity, version, schema_name, table_name,
    pg_catalog.to_regclass(quote_ident(schema_name) || '.' || quote_ident(table_name)) is not null as exists
from dqops.live_tables where resource_identity = any(%(identities)s);

-- name: live_portals
select distinct split_part(resource_identity, '::', 1) as portal from dqops.live_versions;

-- name: outdated_holds
-- The holds that one of these versions has come after.
select h.resource_id, case when bool_or(newer.status = 'accepted') then 'cleared' else 'replaced' end as status
from dqops.holds as h
join dqops.raw_table_versions as held on (held.id, held.resource_identity) = (h.candidate_id, h.resource_id)
join dqops.raw_table_versions as newer on newer.resource_identity = h.resource_id and newer.version > held.version
where h.status = 'held' and newer.id = any(%(ids)s)
group by h.resource_id;

-- name: promote
-- A version that is not checked becomes live if its table exists and no later one is live already.
insert into dqops.live_versions (resource_identity, version_id)
select distinct on (v.resource_identity) v.resource_identity, v.id
from dqops.raw_table_versions as v
left join dqops.live_tables as live using (resource_identity)
where v.id = any(%(ids)s) and v.status = 'accepted' and v.storage is not null and v.version > coalesce(live.version, 0)
order by v.resource_identity, v.version desc
on conflict (resource_identity) do update set version_id = excluded.version_id;
