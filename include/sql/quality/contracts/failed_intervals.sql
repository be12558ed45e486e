-- name: recall
select object_name, check_id, written, status, keeps_open from dqops.contract_failed_intervals
where contract_id = %(contract)s order by written[2]::timestamptz desc;

-- name: forget
delete from dqops.contract_failed_intervals as f
where contract_id = %(contract)s and %(checks)s ? object_name and coalesce(
    (
        select bool_and(seen.status in ('pass', 'skipped'))
        from jsonb_to_recordset(%(verdicts)s) as seen (object_name text, check_id text, "interval" timestamptz[], status text)
        where (seen.object_name, seen.check_id, seen."interval") = (f.object_name, f.check_id, f.written::timestamptz[])
    ),
    not keeps_open or not %(checks)s -> object_name ? check_id
);

-- name: add
insert into dqops.contract_failed_intervals as f (
    contract_id, object_name, check_id, written, status, keeps_open, first_run, last_run
)
select distinct on (2, 3, 4) %(contract)s, *, %(run)s, %(run)s
from jsonb_to_recordset(%(verdicts)s)
    as seen (object_name text, check_id text, "interval" text[], status text, keeps_open boolean)
where status in ('fail', 'error') order by 2, 3, 4, keeps_open desc
on conflict (contract_id, object_name, check_id, written) do update
set status = excluded.status, keeps_open = excluded.keeps_open and not f.is_approved, last_run = excluded.last_run;

-- name: approve
update dqops.contract_failed_intervals as f set is_approved = true, keeps_open = false from dqops.contract_runs as r
where f.contract_id = %(contract)s and r.id = %(run)s and f.object_name = any(r.objects)
    and r.id between f.first_run and f.last_run;

-- name: end_approved
update dqops.ingestion_findings as f set resolved_at = now()
from jsonb_array_elements(%(failing)s) as seen
where (f.resource_id, f.detector, f.finding_key) = (seen ->> 0, seen ->> 1, seen ->> 2) and f.resolved_at is null
    and exists (select from dqops.contract_reviews as v where v.findings @> array[f.id] and v.state = 'approved');
