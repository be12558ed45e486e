-- name: add_run
insert into dqops.contract_runs (
    contract_id, contract_version, run_id, trigger, objects, started_at, passed, failed, errors, skipped, score,
    dimension_scores, database_name, notes
) values (
    %(contract)s, %(version)s, %(run_id)s, %(trigger)s, %(objects)s, %(started)s, %(passed)s, %(failed)s, %(errors)s,
    %(skipped)s, %(score)s, %(dimensions)s, %(database)s, %(notes)s
) returning id;

-- name: copy_results
copy dqops.check_results (
    run, position, object_name, schema_name, table_name, column_name, check_id, kind, dimension, severity, origin,
    description, status, value, threshold, failed_rows, message, query, share_read
) from stdin;

-- name: add_samples
insert into dqops.check_samples (run, position, rows, expires_at)
select %(run)s, key::integer, value, now() + make_interval(days => %(days)s) from json_each(%(samples)s::json);

-- name: add_review
insert into dqops.contract_reviews (run, assignee) values (%(run)s, %(owner)s) returning id;

-- name: note_objects
insert into dqops.contract_objects (contract_id, object_name, last_run, in_review)
select %(contract)s, name, %(run)s, name = any(%(in_review)s::text[]) from unnest(%(checked)s::text[]) as name
on conflict (contract_id, object_name) do update set last_run = excluded.last_run, in_review = excluded.in_review;

-- name: note_in_project
update dqops.contract_objects set in_project = true where (contract_id, object_name) in (
    select contract_id, object_name from dqops.contract_objects
    where contract_id = any(%(contracts)s::text[]) and not in_project for update skip locked
);

-- name: remove_objects
delete from dqops.contract_objects where contract_id = %(contract)s and object_name <> all(%(declared)s::text[])
returning object_name;

-- name: any_in_review
select exists (select from dqops.contract_objects where contract_id = %(contract)s and in_review);

-- name: forget_samples
delete from dqops.check_samples where (run, position) in (
    select run, position from dqops.check_samples where expires_at <= now() for update skip locked
);

-- name: forget_results
-- A run's counts and scores stay.
with old as (
    update dqops.contract_runs set has_results = false where id in (
        select id from dqops.contract_runs where has_results and started_at < now() - make_interval(days => %(days)s)
        for no key update skip locked
    ) returning id
)
delete from dqops.check_results where run = any(array(select id from old));

-- name: count_open
select count(*) from dqops.ingestion_findings
where mode = %(mode)s and detector = %(check)s and resource_id = any(%(resources)s) and resolved_at is null;

-- name: still_failing
select resource_id, finding_key from dqops.ingestion_findings
where resource_id = any(%(resources)s::text[]) and detector = 'contract_check' and severity = 'critical'
    and resolved_at is null;
