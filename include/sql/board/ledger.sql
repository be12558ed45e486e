-- name: jobs
-- One index probe for each job.
with recursive jobs (job) as (
    select min(job) from dqops.ledger_attempts
    union all
    select (select min(a.job) from dqops.ledger_attempts as a where a.job > jobs.job) from jobs where job is not null
)
select job from jobs where job is not null;

-- name: reverted
-- The attempts that applied a repair which a later one says was reverted.
select applied.id from dqops.ledger_attempts as applied
join dqops.ledger_attempts as later using (job, record_key, target_id)
where applied.id = any(%(ids)s::bigint[]) and job = 'repair' and later.id >= applied.id and later.status = 'failed';

-- name: attempts
with matched as not materialized (
    select * from dqops.ledger_attempts as a
    where job = %(job)s and (%(run)s::text = '' or run_id = %(run)s)
        and (%(tag)s::text = '' or exists (select from dqops.ledger_errors where attempt_id = a.id and tag = %(tag)s))
)
select
    page.*, (select count(*) from matched) as total,
    array(select to_jsonb(e) from dqops.ledger_errors as e where e.attempt_id = page.id limit 3) as errors
from (select * from matched order by id desc limit %(limit)s offset %(offset)s) as page
order by id desc;
