-- name: create
-- A request that comes again gets the submission it made before.
insert into dqops.submissions (contract_id, contract, request, submitted_by)
values (%(contract_id)s, %(contract)s, %(request)s, %(user)s)
on conflict (request) do update set updated_at = now()
returning id;

-- name: submission_of
select id from dqops.submissions where id = %(id)s
union all
select submission_id from dqops.submission_jobs where id = %(id)s;

-- name: hold
select from dqops.submissions where id = %(id)s for no key update;

-- name: contract
select contract from dqops.submissions where id = %(id)s;

-- name: set_contract
update dqops.submissions set contract = %(contract)s where id = %(id)s;

-- name: submissions
select
    s.id, s.contract_id, s.submitted_by, s.created_at, s.updated_at,
    (
        select decided_by from dqops.decisions
        where subject = 'submission::' || s.id and action = 'submit' and detail -> 'files' <> '{}' order by id desc limit 1
    ) as last_sent_by,
    (select coalesce(jsonb_agg(j order by j.id), '[]') from dqops.submission_jobs as j where j.submission_id = s.id) as jobs
from dqops.submissions as s
where (%(id)s::bigint is null or s.id = %(id)s)
    and (%(contract)s::text is null or s.contract_id = %(contract)s)
    and (%(before)s::bigint is null or s.id < %(before)s)
order by s.id desc
limit %(limit)s;

-- name: add_job
insert into dqops.submission_jobs (submission_id, name, prerequisites, state, revision, location, outcome, errors, warnings)
values (
    %(submission)s, %(name)s, %(prerequisites)s, %(state)s, %(revision)s, %(location)s, %(outcome)s, %(errors)s, %(warnings)s
);

-- name: set_job
update dqops.submission_jobs
set state = %(state)s, revision = %(revision)s, location = %(location)s, outcome = %(outcome)s,
    errors = %(errors)s, warnings = %(warnings)s
where id = %(id)s;

-- name: drop_other_jobs
delete from dqops.submission_jobs where submission_id = %(id)s and name <> all(%(names)s::text[]);

-- name: touch
update dqops.submissions set updated_at = clock_timestamp() where id = %(id)s;
