-- name: states
with sources as (
    select
        s.mart_id,
        bool_or(s.state = 'lost' and s.version_id is not null) as lost,
        bool_or(s.signature is not null and s.signature is distinct from dqops.write_signature(s.live_oid)) as written,
        bool_or(used.status = 'reverted') as reverted,
        max(upstream.last_refreshed_at) as upstream_built_at
    from dqops.mart_source_states as s
    left join dqops.mart_definitions as upstream on upstream.mart_id = s.upstream_mart
    left join dqops.raw_table_versions as used on used.id = s.version_id
    group by s.mart_id
)
select
    m.mart_id, m.last_refreshed_at as built_at, attempt.built_at as attempted_at,
    -- An attempt that met a lock says nothing about its inputs, so the next one need not wait.
    case when attempt.error ->> 'code' is distinct from 'marts.locked' then attempt.inputs_hash end as attempted_hash,
    (
        select count(*) from dqops.mart_build_history as h
        where h.mart_id = m.mart_id and h.id > (
            select coalesce(max(id), 0) from dqops.mart_build_history where mart_id = m.mart_id and row_count > 0
        )
    ) as setbacks,
    -- A signature is as old as the last success, so after a failure it would defeat the back-off.
    coalesce(sources.upstream_built_at > attempt.built_at or (sources.written and attempt.status = 'built'), false)
        as sources_moved,
    coalesce(sources.lost, false) as held,
    coalesce(sources.reverted, false) as reverted
from dqops.mart_definitions as m
left join sources using (mart_id)
left join lateral (
    select * from dqops.mart_build_history as h where h.mart_id = m.mart_id order by h.built_at desc limit 1
) as attempt on true;
