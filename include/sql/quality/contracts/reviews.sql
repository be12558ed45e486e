-- name: reviews
select
    v.id, v.run, r.contract_id, v.assignee, v.state, v.note, v.decided_by, v.decided_at,
    r.finished_at as opened_at, r.score, r.failed, r.errors,
    latest.run is null and exists (
        select from dqops.contract_runs as later join dqops.contract_reviews as next on next.run = later.id
        where later.contract_id = r.contract_id and later.id > r.id and later.objects && r.objects
    ) as superseded
from dqops.contract_reviews as v
join dqops.contract_runs as r on r.id = v.run
left join (select distinct last_run as run from dqops.contract_objects where in_review) as latest on latest.run = v.run
where (%(id)s::bigint is null or v.id = %(id)s)
    and (%(assignee)s::text is null or v.assignee = %(assignee)s)
    and (%(everything)s or v.state in ('pending', 'needs_review') and latest.run is not null)
order by v.id desc limit %(limit)s;

-- name: triage
update dqops.contract_reviews as v
set state = %(state)s, note = coalesce(%(note)s, v.note), decided_by = %(user)s, decided_at = now()
from dqops.contract_reviews as seen
where seen.id = %(id)s and (
    v.id = seen.id or v.id > seen.id and v.state <> 'closed' and v.findings <> '{}' and v.findings <@ seen.findings
);

-- name: related
select v.id from dqops.contract_reviews as this
join dqops.contract_reviews as v on v.id = this.id or v.findings && this.findings
where this.id = %(id)s;

-- name: triages
select d.decided_at, d.decided_by, d.detail ->> 'state' as state, d.detail ->> 'note' as note, v.run
from dqops.decisions as d join dqops.contract_reviews as v on 'review::' || v.id = d.subject
where d.subject = any(%(subjects)s) and d.action = 'triage' order by d.id desc limit %(limit)s;

-- name: link_findings
update dqops.contract_reviews set findings = array(
    select f.id from jsonb_to_recordset(%(found)s) as seen (resource_id text, "check" text, key text)
    join dqops.ingestion_findings as f
        on (f.resource_id, f.detector, f.finding_key) = (seen.resource_id, seen."check", seen.key)
    where f.resolved_at is null
)
where id = %(id)s;

-- name: earlier
-- For each finding of the review, the earlier review of it that was decided last. All NULL if there is none.
select earlier.id, earlier.state, earlier.note
from dqops.contract_reviews as this
join dqops.contract_runs as this_run on this_run.id = this.run
cross join unnest(this.findings) as finding (id)
left join lateral (
    select v.id, v.state, v.note from dqops.contract_reviews as v join dqops.contract_runs as r on r.id = v.run
    where v.findings @> array[finding.id] and v.id <> this.id and r.objects && this_run.objects
    order by v.decided_at desc nulls last, v.id desc limit 1
) as earlier on true
where this.id = %(id)s order by earlier.id;

-- name: take_over
update dqops.contract_reviews as v
set note = %(note)s, state = coalesce(source.state, v.state),
    decided_by = source.decided_by, decided_at = source.decided_at
from (select) as always left join dqops.contract_reviews as source on source.id = %(source)s
where v.id = %(id)s returning v.state;

-- name: close_passed
update dqops.contract_reviews as v set state = 'closed'
from dqops.contract_runs as r
where r.id = v.run and r.contract_id = %(contract)s and v.state in ('pending', 'needs_review') and not exists (
    select from dqops.contract_objects as o
    where o.contract_id = r.contract_id and o.object_name = any(r.objects) and o.in_review
);

-- name: runs
select
    r.id, r.contract_id, r.contract_version, r.trigger, r.objects, r.started_at, r.passed, r.failed, r.errors,
    r.skipped, r.score, r.dimension_scores, v.id as review
from dqops.contract_runs as r left join dqops.contract_reviews as v on v.run = r.id
where r.contract_id = %(contract)s::text
    or (%(contract)s::text is null and r.id in (select last_run from dqops.contract_objects))
order by r.id desc limit %(limit)s;

-- name: results
select
    c.check_id, c.schema_name, c.table_name, c.column_name, c.kind, c.dimension, c.severity, c.origin, c.description,
    c.status, c.value, c.threshold, c.failed_rows, c.share_read, c.message, c.query,
    coalesce(s.rows, '[]') as samples
from dqops.check_results as c
left join dqops.check_samples as s on (s.run, s.position) = (c.run, c.position) and s.expires_at > now()
where c.run = %(run)s and (%(passing)s or c.status <> 'pass')
order by array_position(array['fail', 'error', 'skipped', 'pass'], c.status), c.severity, c.position;
