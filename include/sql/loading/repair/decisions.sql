-- name: repair
select
    id, resource_id, version_id, repair_class, status, recipe is not null as has_recipe, result_version_id,
    previous_live_id, approved_by,
    exists (
        select from dqops.retired_resources as retired join dqops.raw_table_versions as v using (resource_identity)
        where v.id = repairs.version_id and retired.retired_at > v.registered_at
    ) as is_retired,
    status = 'refused' and reason ->> 'code' <> 'repair.superseded' as failed_verifier
from dqops.repairs where id = %(id)s;

-- name: newer_version
-- A version that was rejected or held never took the repair's place.
select max(later.version) from dqops.raw_table_versions as result
join dqops.raw_table_versions as later on later.resource_identity = result.resource_identity
where result.id = %(result_version_id)s and later.version > result.version and later.status = 'accepted';

-- name: previous_live
select version, schema_name, table_name from dqops.raw_table_versions where id = %(previous_live_id)s;

-- name: marts
with recursive built (mart_id) as (
    select mart_id from dqops.mart_sources where version_id = %(result_version_id)s
    union
    select s.mart_id from built join dqops.mart_sources as s on s.upstream_mart = built.mart_id
)
select mart_id from built order by mart_id;

-- name: unpoint
delete from dqops.live_versions where resource_identity = %(resource_id)s;

-- name: repoint
insert into dqops.live_versions (resource_identity, version_id)
select resource_identity, id from dqops.raw_table_versions where id = %(previous_live_id)s;

-- name: retire
-- It no longer stands for the file. The version that it was made from does.
update dqops.raw_table_versions set status = 'reverted', source_file_hash = null, evidence_address = null
where id = %(result_version_id)s;

-- name: forget_snapshots
delete from dqops.schema_snapshots
where (resource_id, version) = (
    select resource_identity, version from dqops.raw_table_versions where id = %(result_version_id)s
);

-- name: reopen_load
-- While the repair was live, the source's bytes counted as loaded.
update dqops.source_states set unchanged_at = null where resource_identity = %(resource_id)s;

-- name: approve_later
update dqops.repairs set approved_by = %(user)s where id = %(id)s;

-- name: closed_as_superseded
select id from dqops.repairs where version_id = %(version_id)s and status = 'refused' and reason ->> 'code' = 'repair.superseded';

-- name: live_number
select version from dqops.live_tables where resource_identity = %(resource_id)s;

-- name: is_latest_and_held
select from dqops.raw_table_versions as v
where v.id = %(version_id)s and v.status = 'held' and not exists (
    select from dqops.raw_table_versions as later
    where later.resource_identity = v.resource_identity and later.version > v.version and later.status <> 'reverted'
);
