-- name: ratios
select
    job, run_id, case when %(by_batch)s then batch end as batch, min(attempted_at) as started_at,
    count(*) filter (where status = 'succeeded') as succeeded,
    count(*) filter (where status = 'failed') as failed,
    count(*) filter (where status = 'skipped') as skipped,
    avg((status <> 'failed')::integer)::float as success_ratio
from dqops.ledger_attempts
where job = coalesce(%(job)s, job) and run_id = coalesce(%(run_id)s, run_id)
group by 1, 2, 3
order by min(id) desc
limit %(limit)s;

-- name: failures
-- Without a run, the failures that still stand: those of each record's latest attempt.
select
    a.job, e.tag, count(distinct a.record_key) as records, array_agg(distinct e.exception_class) as exception_classes,
    (array_agg(a.record_key order by a.id))[1] as example_key, (array_agg(e.detail order by a.id))[1] as example_detail
from dqops.ledger_errors as e
join dqops.ledger_attempts as a on a.id = e.attempt_id
where a.job = coalesce(%(job)s, a.job) and a.run_id = coalesce(%(run_id)s, a.run_id) and a.status = 'failed'
    and (%(run_id)s::text is not null or not exists (
        select from dqops.ledger_attempts as later
        where later.job = a.job and later.record_key = a.record_key and later.id > a.id
    ))
group by 1, 2
order by 3 desc, 1, 2;

-- name: history
select
    a.id, a.run_id, a.batch, a.attempted_at, a.status, a.target_table, a.target_id,
    array(select to_jsonb(e) - 'attempt_id' from dqops.ledger_errors as e where e.attempt_id = a.id) as errors,
    array(select to_jsonb(c) - 'attempt_id' from dqops.ledger_changes as c where c.attempt_id = a.id) as changes
from dqops.ledger_attempts as a
where a.job = %(job)s and a.record_key = %(key)s
order by a.id;
