-- name: resources
-- A watched table that is registered too is followed under its registered identity.
select resource_identity as resource_id from dqops.raw_table_versions
union
select resource_id from {{watched}} as w
where not exists (
    select from dqops.raw_table_versions as v
    where v.schema_name = w.schema_name::text collate "default" and v.table_name = w.table_name::text collate "default"
);

-- name: versions
-- Each resource's latest version, those that came after its latest snapshot, and any whose values are yet to be read.
select
    id, resource_identity, version, schema_name, table_name, storage, status,
    case when status = 'rejected' then rejection end as rejection,
    jsonb_build_object(
        'parser_version', parser_version, 'normalization_version', normalization_version, 'libraries', libraries,
        'parse_settings', parse_settings, 'source_file_hash', source_file_hash
    ) || coalesce(confirmed_by, '{}') as provenance,
    has_snapshot, lacks_values, is_latest, is_overwritten
from (
    select
        v.*, snapshot.source is not null as has_snapshot,
        (snapshot.stamp is null and snapshot.source = 'none') is true as lacks_values,
        v.version < max(snapshot.version) over (partition by v.resource_identity) as passed,
        v.version = max(v.version) over (partition by v.resource_identity) as is_latest,
        v.version < max(v.version) over (partition by v.resource_identity, v.schema_name, v.table_name) as is_overwritten
    from dqops.raw_table_versions as v
    left join dqops.schema_snapshots as snapshot on snapshot.version_id = v.id
    where v.resource_identity = any(%(ids)s) and v.status <> 'reverted'
) as version
where is_latest or (not has_snapshot and passed is not true) or lacks_values
order by resource_identity, version;
