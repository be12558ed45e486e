-- name: stage_runs
-- A stage that ran in shards has one more row for each shard that failed. The cause is in its finding of that time.
select latest.stage, latest.run_id, latest.started_at, latest.finished_at, latest.summary, (
    select max(coalesce(f.params ->> 'error', shard.error)) from dqops.stage_runs as shard
    left join dqops.ingestion_findings as f on (f.mode, f.resource_id) = ('stage', 'stage::' || shard.stage)
        and shard.finished_at between f.first_seen_at and coalesce(f.resolved_at, 'infinity')
    where (shard.stage, shard.run_id) = (latest.stage, latest.run_id) and shard.error is not null
        and shard.finished_at between latest.started_at and latest.finished_at
) as error
from unnest(%(stages)s::text[]) as chain (stage), lateral (
    select * from dqops.stage_runs as r where r.stage = chain.stage and finished_at <= %(until)s
    order by finished_at desc limit 1
) as latest;

-- name: trend
-- How many findings were open at the end of each day.
with changes as (
    select greatest(first_seen_at::date, current_date - %(days)s::integer + 1) as day, count(*) as change
    from dqops.ingestion_findings where severity > 'info' group by 1
    union all
    select greatest(resolved_at::date, current_date - %(days)s::integer + 1), -count(*)
    from dqops.ingestion_findings where severity > 'info' and resolved_at is not null group by 1
)
select day, (select sum(change) from changes where changes.day <= days.day)::bigint as open
from generate_series((select min(day) from changes)::timestamp, current_date, '1 day') as days (day)
order by day;

-- name: scores
select started_at::date as day, avg(score) as score from dqops.contract_runs
where started_at >= current_date - %(days)s::integer + 1 and score is not null
group by 1 order by 1;

-- name: findings
-- Those that opened in the period or, with `resolved`, those that ended in it.
with matched as materialized (
    select id, severity from dqops.ingestion_findings
    where severity > 'info' and case when %(resolved)s then resolved_at else first_seen_at end between %(since)s and %(until)s
)
select
    f.id, f.resource_id, f.detector, f.severity, f.owner, f.first_seen_at, f.resolved_at, f.acknowledged_by,
    jsonb_build_object('code', f.code, 'params', f.params) as message, 0 as hits_30d, m.until as muted_until,
    (select count(*) from matched) as total
from (select id from matched order by severity desc, id desc limit %(limit)s offset %(offset)s) as page
join dqops.ingestion_findings as f using (id)
left join dqops.mutes as m on (m.mode, m.input_hash) = (f.mode, f.input_hash) and m.until > now()
order by f.severity desc, id desc;

-- name: writes
-- The loads and builds of the period, those that were not served first.
select *, count(*) over () as total from (
    select resource_identity as resource_id, registered_at as at, version, status, row_count
    from dqops.raw_table_versions where registered_at between %(since)s and %(until)s
    union all
    select dqops.mart_resource(mart_id), built_at, null, status, row_count
    from dqops.mart_build_history where built_at between %(since)s and %(until)s
) as writes
order by status in ('accepted', 'built'), at desc, resource_id limit %(limit)s offset %(offset)s;

-- name: alerts
select sent_at, channel, text, count(*) over () as total from dqops.alert_messages
where sent_at between %(since)s and %(until)s order by id desc limit %(limit)s offset %(offset)s;

-- name: pending_alerts
select * from dqops.pending_alerts where id <> all(%(resolved)s::bigint[])
order by severity desc, hits_30d desc, id limit %(limit)s;

-- name: decisions
select decided_at, decided_by, action, subject, count(*) over () as total from dqops.decisions
where decided_at between %(since)s and %(until)s order by id desc limit %(limit)s offset %(offset)s;
