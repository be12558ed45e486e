-- name: marts
select (select count(*) from dqops.mart_definitions) as total, (select count(*) from dqops.servable_marts) as servable;

-- name: stage_runs
-- A stage that ran in shards has one more row for each shard that failed. The cause is in the stage's finding.
select latest.stage, latest.run_id, latest.started_at, latest.finished_at, latest.summary, (
    select max(coalesce(f.params ->> 'error', shard.error)) from dqops.stage_runs as shard
    left join dqops.open_findings as f on f.mode = 'stage' and f.params ->> 'stage' = shard.stage
    where (shard.stage, shard.run_id) = (latest.stage, latest.run_id) and shard.finished_at >= latest.started_at
        and shard.error is not null
) as error
from unnest(%(stages)s::text[]) as chain (stage), lateral (
    select * from dqops.stage_runs as r where r.stage = chain.stage order by finished_at desc limit 1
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
