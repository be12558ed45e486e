-- name: moved_sources
-- The registered and watched sources that may no longer be what a mart was built from, each with the snapshot that
-- stands for the mart's build: of the table as it was then, or a later one that a person has accepted.
-- If that snapshot was itself wrong, its reference comes too.
with source as (
    select
        m.last_refreshed_at as built_at, s.signature, s.version_id as used_id, used.version as used_version,
        live.version as live_version,
        case when used.status = 'reverted' then (used.layout ->> 'repair_of')::integer end as reverted_to,
        coalesce(used.resource_identity, dqops.watch_resource(s.schema_name, s.table_name)) as resource_id,
        s.schema_name as used_schema, s.table_name as used_table, used.storage as used_storage,
        coalesce(live.schema_name, s.schema_name) as live_schema, coalesce(live.table_name, s.table_name) as live_table,
        case when used.owned then live.version::text end as loaded_version
    from dqops.mart_sources as s
    join dqops.mart_definitions as m using (mart_id)
    left join dqops.raw_table_versions as used on used.id = s.version_id
    left join dqops.live_tables as live using (resource_identity)
    where s.mart_id = %(mart)s and s.upstream_mart is null and case
        when used.id is null then s.schema_name = any(%(watch)s)
            or dqops.watch_resource(s.schema_name, s.table_name) in (select resource_id from dqops.dbt_relations)
        else live.version_id <> used.id or not used.owned -- its loader may have replaced it
            or used.id in (select version_id from dqops.judged_snapshots where breaking and accepted_by is null)
    end
)
select
    source.resource_id, used_schema, used_table, used_storage, live_schema, live_table, loaded_version,
    base.version, base.revision, base.stamp, wrong.reference_version, wrong.reference_revision
from source
left join lateral (
    select * from (
        select version, revision, stamp, accepted_by, accepted_by is not null or case
            when source.used_id is null then taken_at <= source.built_at or starts_with(stamp, source.signature)
            else version = source.used_version and (revision = 0 or taken_at <= source.built_at)
        end is true as stands
        from dqops.schema_snapshots as s
        where s.resource_id = source.resource_id and s.source <> 'gone'
            -- A reverted repair makes an earlier version live again.
            and (s.version >= coalesce(source.reverted_to, source.used_version, 0) or s.version = source.live_version)
    ) as candidate
    -- A mart that is older than the watch on its table goes by the first snapshot.
    where stands or source.used_id is null
    order by stands desc, (version = source.live_version) is true desc,
        (source.reverted_to is not null and accepted_by is not null) desc,
        case when stands then array[-version, -revision] else array[version, revision] end
    limit 1
) as base on true
left join dqops.judged_snapshots as wrong
    on (wrong.resource_id, wrong.version, wrong.revision) = (source.resource_id, base.version, base.revision)
    and wrong.needs_accept and wrong.accepted_by is null;

-- name: open_in_new_sources
-- The changes that nobody has accepted, in resources that the mart's served build did not read.
select resource_id, version, revision, changes from dqops.open_changes
where resource_id = any(%(resources)s) and resource_id not in (
    select coalesce(used.resource_identity, dqops.watch_resource(s.schema_name, s.table_name))
    from dqops.mart_sources as s
    left join dqops.raw_table_versions as used on used.id = s.version_id
    where s.mart_id = %(mart)s
)
order by resource_id;

-- name: unjudged
-- A first version has nothing to be compared with.
select resource_identity from dqops.raw_table_versions as v
where id = any(%(versions)s) and version > 1
    and not exists (select from dqops.schema_snapshots where version_id = v.id)
order by 1;

-- name: right_after
select s.* from dqops.judged_snapshots as j
join dqops.schema_snapshots as s using (resource_id, version, revision)
where j.resource_id = %(resource)s and (j.version, j.revision) > (%(version)s, %(revision)s)
    and j.is_right and j.source <> 'none'
order by j.version, j.revision;

-- name: by_writes
select * from dqops.schema_snapshots
where resource_id = any(%(ids)s) and left(stamp, %(digits)s::integer) = any(%(writes)s::text[])
order by version, revision;
