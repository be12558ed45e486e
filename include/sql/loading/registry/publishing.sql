-- name: published
-- The resource's latest versions that were served, oldest first. One that was repaired counts once, as its repair.
select * from (
    select
        v.id, v.version, v.schema_name, v.table_name, v.storage, v.loaded_at, v.row_count, v.null_shares, loaded.outline,
        exists (
            select from dqops.holds as h
            where h.resource_id = v.resource_identity and h.candidate_id = v.id and h.status = 'published'
        ) as overruled,
        exists (select from dqops.live_versions where version_id = v.id) as is_live
    from dqops.raw_table_versions as v
    cross join dqops.load_of(v) as loaded
    where v.resource_identity = %(identity)s and v.status = 'accepted' and v.version < %(before)s
        and v.version is distinct from %(repair_of)s
        and not exists (
            select from dqops.raw_table_versions as repair
            where repair.resource_identity = v.resource_identity and repair.version > v.version
                and repair.status = 'accepted' and (repair.layout ->> 'repair_of')::integer = v.version
        )
    order by v.version desc
    limit %(limit)s
) as latest
order by version;

-- name: since_right
-- The latest of these versions that drift found right, and those after it, held ones too.
with reference as (
    select max(version) as version from dqops.judged_snapshots
    where resource_id = %(identity)s and version_id = any(%(ids)s) and is_right
)
select
    v.id, v.version, v.schema_name, v.table_name, v.row_count,
    (v.version = reference.version) is true as is_reference,
    array(
        select jsonb_array_elements_text(change -> 'columns')
        from dqops.judged_snapshots as j, jsonb_array_elements(j.changes) as change
        where (j.resource_id, j.version_id) = (v.resource_identity, v.id) and j.needs_accept and not j.is_right
            and change ->> 'kind' = 'semantic'
    ) as wrong_columns
from dqops.raw_table_versions as v, reference
where v.resource_identity = %(identity)s and v.version >= coalesce(reference.version, 0) and v.version < %(before)s
    and v.status in ('accepted', 'held')
order by (v.version = reference.version) is true desc, v.version desc
limit %(limit)s;

-- name: served_names
-- The column names of the served versions, and of the files that they are repairs of, the latest first.
select r.column_names, v.source_file_hash, v.parse_settings from dqops.raw_table_versions as v
join {{relations}} as r on (r.schema_name, r.table_name) = (v.schema_name::name, v.table_name::name)
where v.resource_identity = %(identity)s and v.version < %(before)s and v.version in (
    select unnest(array[version, (layout ->> 'repair_of')::integer]) from dqops.raw_table_versions where id = any(%(ids)s)
)
order by v.version desc;

-- name: live_table
select schema_name, table_name from dqops.live_tables where resource_identity = %(identity)s;

-- name: neighbours
-- The live resources of the same portal whose ids sort nearest to this one, so that a large portal costs no more.
-- Each stands with its latest right version: a change that nobody has accepted sets no norm.
-- `offset 0` makes the planner start from the few ids. It would else go through the whole portal for each new file.
select near.resource_identity, stands.*
from (
    (select * from dqops.live_versions where resource_identity < %(identity)s order by 1 desc limit %(limit)s)
    union all
    (select * from dqops.live_versions where resource_identity > %(identity)s order by 1 limit %(limit)s)
) as near
cross join lateral (
    select v.schema_name, v.table_name, r.column_names from dqops.raw_table_versions as v
    join {{relations}} as r on (r.schema_name, r.table_name) = (v.schema_name::name, v.table_name::name)
    where v.id = coalesce((
        select version_id from dqops.judged_snapshots
        where resource_id = near.resource_identity and is_right and version_id <= near.version_id
        order by version desc limit 1
    ), near.version_id)
    offset 0
) as stands
where split_part(near.resource_identity, '::', 1) = split_part(%(identity)s, '::', 1)
order by near.resource_identity desc;

-- name: sibling_files
-- The live version of each resource, oldest first, with how the resource began. A repair ends as its file did.
select
    v.loaded_at, v.row_count, loaded.outline ->> 'ending' as ending,
    exists (
        select from dqops.holds as h
        where h.resource_id = v.resource_identity and h.candidate_id in (v.id, loaded.id) and h.status = 'published'
    ) as overruled,
    coalesce(earliest.row_count, v.row_count) as first_rows,
    exists (
        select from dqops.ledger_attempts as a
        where a.job in ('ingest', 'register') and a.record_key = v.resource_identity collate "C"
            and a.run_id = %(run_id)s and a.status = 'succeeded' and a.target_id = earliest.version::text
        offset 0 -- or a ledger that has no statistics yet is read whole
    ) as is_new
from dqops.live_versions as live
join dqops.raw_table_versions as v on v.id = live.version_id
cross join dqops.load_of(v) as loaded
cross join lateral (
    select version, row_count from dqops.raw_table_versions
    where resource_identity = v.resource_identity and status = 'accepted'
    order by version limit 1
) as earliest
where live.resource_identity = any(%(identities)s) and v.row_count is not null
order by v.loaded_at, v.id;

-- name: remember_measures
update dqops.raw_table_versions set row_count = coalesce(row_count, %(rows)s), null_shares = %(null_shares)s
where id = %(id)s;

-- name: set_status
update dqops.raw_table_versions set status = %(status)s where id = %(id)s;
