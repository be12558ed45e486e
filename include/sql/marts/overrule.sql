-- name: withdraw
-- The builds after the restored one all have the rows that were withdrawn. They are no longer part of any baseline.
with withdrawn as (
    update dqops.mart_build_history set status = 'held', overruled = false, withdrawn_by = %(user)s
    where mart_id = %(mart)s and status = 'built' and id > coalesce(%(restored)s, 0)
    returning id
), unobserved as (
    delete from dqops.metrics where build_id in (select id from withdrawn)
)
update dqops.mart_definitions set last_refresh_status = 'held' where mart_id = %(mart)s;

-- name: superseded
select array_agg(resource_identity order by resource_identity) from dqops.raw_table_versions as v
join dqops.live_versions as live using (resource_identity)
where v.id = any(%(versions)s::bigint[]) and live.version_id <> v.id;

-- name: forget_attempt
delete from dqops.mart_attempts where mart_id = %(mart)s;
