-- name: outdated
-- A snapshot may go once a right successor has itself grown old, and no mart was built before that one was taken.
select s.resource_id, s.version, s.revision
from dqops.schema_snapshots as s
where s.taken_at < now() - make_interval(days => %(days)s)
    and exists (
        select from dqops.judged_snapshots as later
        where later.resource_id = s.resource_id and (later.version, later.revision) > (s.version, s.revision)
            and later.is_right and (later.version_id is not null or s.version_id is null)
            and later.taken_at < least(now() - make_interval(days => %(days)s), (
                select min(m.last_refreshed_at) from dqops.mart_sources as used
                join dqops.mart_definitions as m using (mart_id)
                where dqops.watch_resource(used.schema_name, used.table_name) = s.resource_id
            ))
    )
    and not exists (
        select from dqops.latest_verdicts as v
        where v.resource_id = s.resource_id
            and (s.version, s.revision) in ((v.version, v.revision), (v.reference_version, v.reference_revision))
    )
    and not exists (
        select from dqops.open_changes as c
        where c.resource_id = s.resource_id and (c.version, c.revision) = (s.version, s.revision)
    )
    and not exists (
        select from dqops.repairs as r
        where r.resource_id = s.resource_id
            and (s.version_id in (r.version_id, r.result_version_id, r.previous_live_id) or s.version = r.reference_version)
    )
    and not exists (
        select from dqops.mart_sources as used join dqops.raw_table_versions as v on v.id = used.version_id
        where v.resource_identity = s.resource_id and v.version = s.version
    );

-- name: delete
delete from dqops.schema_snapshots
where (resource_id, version, revision) in (
    select * from jsonb_to_recordset(%(keys)s) as old (resource_id text, version integer, revision integer)
);
