-- name: list
with matched as materialized (
    select resource_id, version, revision, breaking and accepted_by is null as matters, classified_at
    from dqops.latest_verdicts
    where (verdict = %(verdict)s or %(verdict)s = 'changed' and verdict <> 'no_change')
        and (%(q)s::text = '' or strpos(lower(concat_ws(' ', resource_id, signature)), lower(trim(%(q)s))) > 0)
        -- A signature also finds the resources that have been mended since.
        or %(q)s <> '' and %(verdict)s = 'changed'
        and resource_id in (select unnest(resources) from dqops.change_signatures where signature = %(q)s)
), page as (
    select * from matched order by matters desc, classified_at desc, resource_id limit %(limit)s offset %(offset)s
)
select
    resource_id, version, v.verdict, v.reason, v.marts, page.matters, page.classified_at,
    (select count(*) from matched) as total
from page join dqops.drift_verdicts as v using (resource_id, version, revision)
order by matters desc, page.classified_at desc, resource_id;

-- name: signatures
select signature, cardinality(resources) as resources, lane from dqops.change_signatures
order by 2 desc, 1 limit %(limit)s;

-- name: one
-- The change that waits for a person, even if a later file was rejected or held; or else the latest verdict.
with shown as (
    select * from (
        select 1 as rank, version, revision from dqops.open_changes where resource_id = %(resource)s
        union all
        select 2, version, revision from dqops.latest_verdicts where resource_id = %(resource)s
    ) as choices order by rank limit 1
)
select
    v.*, j.accepted_by,
    j.status = 'accepted' and j.accepted_by is null and (v.breaking or exists (
        select from dqops.open_findings where detector = 'mart_held' and cause = v.resource_id
    )) as may_accept,
    cardinality(s.resources) as recurs_in, s.lane, r.id as repair, r.status as repair_status,
    (
        select profile -> 'columns' from dqops.schema_snapshots
        where (resource_id, version, revision) = (v.resource_id, v.reference_version, v.reference_revision)
    ) as columns_before,
    (
        select profile -> 'columns' from dqops.schema_snapshots
        where (resource_id, version, revision) = (v.resource_id, v.version, v.revision)
    ) as columns_after
from shown
join dqops.drift_verdicts as v using (version, revision)
join dqops.judged_snapshots as j using (resource_id, version, revision)
left join dqops.change_signatures as s on s.signature = v.signature
left join dqops.repairs as r on j.version_id in (r.version_id, r.result_version_id) and r.resource_id = v.resource_id
where v.resource_id = %(resource)s
order by r.id desc limit 1;
