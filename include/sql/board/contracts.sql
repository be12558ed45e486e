-- name: list
with known as (
    select unnest(%(declared)s::text[]) as contract_id union select contract_id from dqops.contract_objects
)
select
    contract_id, latest.id as run, latest.started_at, latest.score, latest.passed, latest.failed, latest.errors,
    array(
        select score from (
            select id, score from dqops.contract_runs as r where r.contract_id = known.contract_id and score is not null
            order by id desc limit 14
        ) as recent order by id
    ) as scores,
    count(*) over () as total
from known left join lateral (
    select id, started_at, score, passed, failed, errors from dqops.contract_runs as r
    where r.contract_id = known.contract_id order by id desc limit 1
) as latest on true
order by latest.score nulls last, contract_id limit %(limit)s offset %(offset)s;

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
