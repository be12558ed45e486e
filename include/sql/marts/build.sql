-- name: served_rows
select mart_id, last_row_count from dqops.mart_definitions where last_refreshed_at is not null;

-- name: downstream
with recursive readers (mart_id) as (
    select mart_id from dqops.mart_sources where upstream_mart = %(mart)s
    union
    select s.mart_id from readers join dqops.mart_sources as s on s.upstream_mart = readers.mart_id
)
select array(select mart_id from readers where mart_id <> %(mart)s);

-- name: marts_read
select mart_id, upstream_mart from dqops.mart_sources where upstream_mart is not null
union
select mart_id, attempt.error #>> '{params,upstream}' from dqops.mart_definitions as m
cross join lateral (
    select error from dqops.mart_build_history as h where h.mart_id = m.mart_id order by built_at desc limit 1
) as attempt
where attempt.error ->> 'code' = 'blocks.behind_view';

-- name: count_postponement
update dqops.mart_definitions set postponements = postponements + 1 where mart_id = %(mart)s returning postponements;

-- name: record_failure
-- In the history, `held` is only for a build whose query ran.
with history as (
    insert into dqops.mart_build_history (mart_id, status, inputs_hash, error)
    values (%(mart)s, replace(%(status)s, 'held', 'refresh_failed'), %(inputs_hash)s, %(error)s)
)
update dqops.mart_definitions set last_refresh_status = %(status)s where mart_id = %(mart)s;
