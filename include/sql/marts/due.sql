-- name: states
select
    m.mart_id, m.last_refreshed_at as built_at, extract(epoch from m.last_refreshed_at)::text as build,
    attempt.built_at as attempted_at, attempt.error is not null as failed,
    -- An attempt that met a lock says nothing about its inputs, so the next one need not wait.
    case when attempt.error ->> 'code' is distinct from 'marts.locked' then attempt.inputs_hash end as attempted_hash,
    (
        select count(*) from dqops.mart_build_history as h
        where h.mart_id = m.mart_id and h.id > (
            select coalesce(max(id), 0) from dqops.mart_build_history where mart_id = m.mart_id and row_count > 0
        )
    ) as setbacks,
    exists (
        select from dqops.mart_sources as s join dqops.mart_definitions as upstream on upstream.mart_id = s.upstream_mart
        where s.mart_id = m.mart_id and upstream.last_refreshed_at > attempt.built_at
    ) or exists ( -- a mart that was never built has no recorded sources
        select from dqops.mart_definitions as upstream
        where upstream.mart_id = attempt.error #>> '{params,upstream}' and upstream.last_refreshed_at > attempt.built_at
            and upstream.mart_id not in (select mart_id from dqops.blocked_marts)
    ) or case when attempt.error is not null then attempt.sources_digest is distinct from dqops.sources_digest(m.mart_id) end
        is true as moved_since_failure,
    case when attempt.error ->> 'code' = 'blocks.behind_view' then coalesce(
        (select blocked_by from dqops.blocked_marts where mart_id = attempt.error #>> '{params,upstream}'),
        attempt.error #>> '{params,upstream}'
    ) end as stopped_by,
    case when attempt.error ->> 'code' = 'marts.source_changed' then attempt.error #>> '{params,resource}' end as lost_in,
    (attempt.error #>> '{params,loss,params,id}')::bigint as named_repair,
    exists (select from dqops.holds where resource_id = dqops.mart_resource(m.mart_id) and status = 'held') as held,
    m.mart_id in (
        select s.mart_id from dqops.mart_sources as s join dqops.raw_table_versions as v on v.id = s.version_id
        where v.status = 'reverted'
    ) as reverted,
    last_read.inputs, last_read.checked_under -> 'departed' as departed,
    last_read.checked_under ->> 'rules' as rules_digest
from dqops.mart_definitions as m
left join dqops.mart_attempts as last_read using (mart_id)
left join lateral (
    select * from dqops.mart_build_history as h where h.mart_id = m.mart_id order by h.built_at desc limit 1
) as attempt on true;

-- name: counters
-- A session adds its writes to the counters up to ten seconds after it falls idle, or later if it stays busy.
select
    dqops.counters_started() as started,
    exists (
        select from pg_catalog.pg_stat_activity
        where datname = current_database() and application_name <> 'dqops'
            and backend_type is distinct from 'autovacuum worker'
            and (state = 'idle' and state_change < now() - interval '12 seconds') is not true
    ) as may_lag;

-- name: attempt
select inputs from dqops.mart_attempts where mart_id = %(mart)s;
