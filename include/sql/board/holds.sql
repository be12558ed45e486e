-- name: list
-- Those that wait come first.
select
    id, resource_id, status, held_at, reasons -> 0 as reason, (candidate ->> 'rows')::bigint as rows,
    (served ->> 'rows')::bigint as served_rows, count(*) over () as total
from dqops.holds order by status = 'held' desc, id desc limit %(limit)s offset %(offset)s;

-- name: one
select
    h.resource_id,
    (select id from dqops.holds where resource_id = h.resource_id and status = 'held' and id > h.id) as newer_hold,
    (
        select max(id) from dqops.ingestion_findings
        where resource_id = h.resource_id and mode = 'hold' and params ->> 'id' = h.id::text
    ) as finding
from dqops.holds as h where id = %(id)s;

-- name: around_mart
-- The mart's own hold, and then those of what it reads.
select id, resource_id from dqops.holds
where status = 'held'
    and (resource_id = %(resource)s or id in (select hold_id from dqops.marts_behind_holds where mart_id = %(mart)s))
order by resource_id <> %(resource)s, id limit %(limit)s;

-- name: latest_request
select * from dqops.hold_requests where (resource_id, action, target_id) = (%(resource)s, 'publish', %(hold)s)
order by id desc limit 1;

-- name: latest_restore
-- A refusal is news until the mart is built again.
select * from (
    select * from dqops.hold_requests where resource_id = %(resource)s and action = 'restore' order by id desc limit 1
) as latest
where not exists (select from dqops.mart_build_history where mart_id = %(mart)s and built_at > latest.finished_at);

-- name: previous_build
select coalesce(c.build_id, 0) as id, c.row_count, h.built_at
from dqops.mart_copies as c left join dqops.mart_build_history as h on h.id = c.build_id
where c.mart_id = %(mart)s and c.role = 'previous';

-- name: still_live
select resource_identity from dqops.live_versions where resource_identity = any(%(resources)s) order by 1;
