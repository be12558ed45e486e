-- name: published
-- What a person let through counts once, however often it was built again.
select built_at as at, row_count as rows, coalesce(null_shares, '{}') as null_shares, overruled
from (
    select *, digest = lag(digest) over (order by built_at) as is_repeat
    from dqops.mart_build_history where mart_id = %(mart)s and status = 'built' order by built_at desc limit %(limit)s
) as recent
where (overruled and is_repeat) is not true
order by at;

-- name: withdrawn
select digest, withdrawn_by from dqops.mart_build_history
where mart_id = %(mart)s and withdrawn_by is not null
    and id > (select max(id) from dqops.mart_build_history where mart_id = %(mart)s and status = 'built')
order by id desc limit 1;

-- name: decided_tables
-- The tables whose data a person has let through since the served build.
with used as (
    select * from jsonb_to_recordset(%(tables)s) as t (schema_name text, table_name text, upstream_mart text, version_id bigint)
), served as (
    select built_at from dqops.mart_build_history where id = %(served)s
), new_versions as (
    select version_id from used except select version_id from dqops.mart_sources where mart_id = %(mart)s
)
( -- a held load was published
    select v.schema_name, v.table_name from dqops.holds as h
    join dqops.raw_table_versions as v on (v.resource_identity, v.id) = (h.resource_id, h.candidate_id)
    where h.status = 'published' and v.id in (table new_versions)
) union ( -- a table's drift was accepted
    select used.schema_name, used.table_name from used
    left join dqops.raw_table_versions as v on v.id = used.version_id
    cross join lateral (
        select * from dqops.schema_snapshots as s
        where s.resource_id = coalesce(v.resource_identity, dqops.watch_resource(used.schema_name, used.table_name))
        order by s.version desc, s.revision desc limit 1
    ) as latest
    where latest.accepted_by is not null and (v.id is null or latest.version = v.version)
        and (v.id in (table new_versions) or latest.taken_at > (table served))
) union ( -- a mart that it reads now serves rows that a person let through, or was restored
    select used.schema_name, used.table_name from used
    join dqops.mart_copies as upstream on upstream.mart_id = used.upstream_mart and upstream.role = 'served'
    cross join lateral (
        select digest, withdrawn_by from dqops.mart_build_history as h
        where h.mart_id = upstream.mart_id and (status = 'built' or withdrawn_by is not null) and built_at < (table served)
        order by built_at desc limit 1
    ) as was_read
    where (upstream.overruled or was_read.withdrawn_by is not null) and upstream.digest is distinct from was_read.digest
);

-- name: built_at
select max(built_at) from dqops.mart_build_history where id = %(build)s;
