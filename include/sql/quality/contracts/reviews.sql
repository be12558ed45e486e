-- name: reviews
select * from (
    select
        v.id, v.run, r.contract_id, v.assignee, v.state, v.note, v.decided_by, v.decided_at,
        r.finished_at as opened_at, r.score, r.failed, r.errors,
        exists (
            select from dqops.contract_runs as later join dqops.contract_reviews as next on next.run = later.id
            where later.contract_id = r.contract_id and later.id > r.id and later.objects @> r.objects
        ) as superseded
    from dqops.contract_reviews as v join dqops.contract_runs as r on r.id = v.run
) as review
where (%(id)s::bigint is null or id = %(id)s)
    and (%(assignee)s::text is null or assignee = %(assignee)s)
    and (%(everything)s or state = 'needs_review' or (state = 'pending' and not superseded))
order by id desc limit %(limit)s;

-- name: triage
update dqops.contract_reviews set state = %(state)s, note = %(note)s, decided_by = %(user)s, decided_at = now()
where id = %(id)s;

-- name: runs
select
    r.id, r.contract_id, r.contract_version, r.trigger, r.objects, r.started_at, r.passed, r.failed, r.errors,
    r.skipped, r.score, r.dimension_scores, v.id as review
from dqops.contract_runs as r left join dqops.contract_reviews as v on v.run = r.id
where r.contract_id = %(contract)s::text
    or (%(contract)s::text is null and r.id in (select max(last_run) from dqops.contract_objects group by contract_id))
order by r.id desc limit %(limit)s;

-- name: results
select
    c.check_id, c.schema_name, c.table_name, c.column_name, c.kind, c.dimension, c.severity, c.origin, c.description,
    c.status, c.value, c.threshold, c.failed_rows, c.message, c.query, coalesce(s.rows, '[]') as samples
from dqops.check_results as c
left join dqops.check_samples as s on (s.run, s.position) = (c.run, c.position) and s.expires_at > now()
where c.run = %(run)s and (%(passing)s or c.status <> 'pass')
order by array_position(array['fail', 'error', 'skipped', 'pass'], c.status), c.severity, c.position;
