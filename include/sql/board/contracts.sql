-- name: list
-- A contract stands where the latest runs of its objects left it. `run` is the worst of those runs.
with known as (
    select unnest(%(declared)s::text[]) as contract_id union select contract_id from dqops.contract_objects
), latest as (
    select
        r.contract_id, r.id, r.started_at, r.score, coalesce(part.passed, r.passed) as passed,
        coalesce(part.failed, r.failed) as failed, coalesce(part.errors, r.errors) as errors
    from (select last_run, array_agg(object_name) as objects from dqops.contract_objects group by last_run) as o
    join dqops.contract_runs as r on r.id = o.last_run
    left join lateral ( -- when some of the run's objects have run again since
        select
            count(*) filter (where status = 'pass') as passed, count(*) filter (where status = 'fail') as failed,
            count(*) filter (where status = 'error') as errors
        from dqops.check_results
        where run = r.id and object_name = any(o.objects) and not o.objects @> r.objects having count(*) > 0
    ) as part on true
), standing as (
    select
        contract_id, (array_agg(id order by failed + errors > 0 desc, id desc))[1] as run,
        max(started_at) as started_at, sum(passed)::integer as passed,
        sum(failed)::integer as failed, sum(errors)::integer as errors,
        case
            when count(*) = 1 then min(score)
            else floor(10000 * sum(passed) / nullif(sum(passed + failed + errors), 0))::double precision / 100
        end as score
    from latest group by contract_id
)
select
    contract_id, run, started_at, score, passed, failed, errors,
    array(
        select score from (
            select id, score from dqops.contract_runs as r where r.contract_id = known.contract_id and score is not null
            order by id desc limit 14
        ) as recent order by id
    ) as scores,
    count(*) over () as total
from known left join standing using (contract_id)
order by score nulls last, contract_id limit %(limit)s offset %(offset)s;

-- name: runs
select r.*, v.state as review_state, count(*) over () as total
from dqops.contract_runs as r left join dqops.contract_reviews as v on v.run = r.id
where r.contract_id = %(contract)s order by r.id desc limit %(limit)s offset %(offset)s;

-- name: run
select r.*, v.id as review from dqops.contract_runs as r left join dqops.contract_reviews as v on v.run = r.id
where r.id = %(run)s;

-- name: results
with page as (
    select *, array_position(array['fail', 'error', 'skipped', 'pass'], status) as rank, count(*) over () as total
    from dqops.check_results where run = %(run)s and (%(status)s::text = '' or status = %(status)s)
    order by rank, severity, position limit %(limit)s offset %(offset)s
)
select page.*, s.rows as samples
from page left join dqops.check_samples as s
    on (s.run, s.position) = (page.run, page.position) and s.expires_at > now() and %(with_rows)s
order by rank, severity, position;

-- name: samples
select c.check_id, s.rows from dqops.check_samples as s join dqops.check_results as c using (run, position)
where run = %(run)s and position = %(position)s and s.expires_at > now();
