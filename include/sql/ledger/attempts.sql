-- name: reserve_ids
select array_agg(nextval('dqops.ledger_attempts_id_seq')) from generate_series(1, %(count)s);

-- name: copy_attempts
copy dqops.ledger_attempts (id, job, run_id, batch, record_key, status, target_table, target_id) from stdin

-- name: copy_errors
copy dqops.ledger_errors (attempt_id, tag, exception_class, detail) from stdin

-- name: copy_changes
copy dqops.ledger_changes (attempt_id, target_id, field, value, sources, functions, count, examples) from stdin

-- name: failed_keys
select record_key from dqops.ledger_attempts as a
where job = %(job)s and status = 'failed' and not exists (
    select from dqops.ledger_attempts as later where later.job = a.job and later.record_key = a.record_key and later.id > a.id
);

-- name: latest
-- One index probe for each key, whatever the statistics say of a table that a migration is filling fast.
-- `order by id desc` would let the planner walk the primary key backwards instead.
select wanted.key, latest.status, array(select tag from dqops.ledger_errors where attempt_id = latest.id) as tags
from unnest(%(keys)b::text[]) as wanted (key)
cross join lateral (
    select id, status from dqops.ledger_attempts where job = %(job)s and record_key = wanted.key order by -id limit 1
) as latest;
