-- How many rows were set aside and why, and the `batch` that has them. NULL where quarantine was not asked for.
alter table dqops.raw_table_versions add column quarantine jsonb;
alter table dqops.mart_copies add column quarantine jsonb;

-- The rows that were set aside. A submission's have their staging table as `resource_id`, and a job's revision as `batch`.
create table dqops.quarantine_store (
    resource_id text not null,
    batch text not null,
    row_number bigint, -- in the file; a mart's rows have none
    reasons text[] not null,
    cells json -- each column's text; NULL for a row that is in a staging table
);
create index on dqops.quarantine_store (resource_id, batch);

create view dqops.quarantines as
select
    v.resource_identity as resource_id,
    case when live.version_id is not null then 'served' when h.id is not null then 'held' else 'earlier' end as role,
    v.version, v.contract, null as query, v.quarantine
from dqops.raw_table_versions as v
left join dqops.live_versions as live on live.version_id = v.id
left join dqops.holds as h on (h.resource_id, h.candidate_id, h.status) = (v.resource_identity, v.id, 'held')
where v.quarantine is not null and v.storage is not null
union all
select dqops.mart_resource(mart_id), replace(role, 'previous', 'earlier'), build_id, null, sql_definition, quarantine
from dqops.mart_copies where quarantine is not null;
create index on dqops.raw_table_versions (resource_identity) where quarantine is not null;

create view dqops.quarantined_rows as
select q.resource_id, q.role, q.version, r.row_number, r.reasons, r.cells
from dqops.quarantines as q
join dqops.quarantine_store as r on (r.resource_id, r.batch) = (q.resource_id, q.quarantine ->> 'batch');

-- Every row of a submission's file, with the errors that its finished jobs have found on it.
create function dqops.submitted_rows(submission bigint, file text)
returns table (row_number bigint, reasons text[], cells jsonb)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
declare
    job dqops.submission_jobs;
    has_rows boolean;
begin
    select * into job from dqops.submission_jobs as j where j.submission_id = submission and j.name = file;
    if job.state is distinct from 'finished' or job.staging_table is null then
        raise 'Submission % has no validated file %.', submission, file;
    end if;
    if to_regclass(job.staging_table) is not null and job.outcome ->> 'rows_marked' = 'true' then
        execute format('select exists (select from %s)', job.staging_table::regclass) into has_rows;
    end if;
    if has_rows is distinct from ((job.outcome ->> 'staged_rows')::bigint > 0) then
        raise 'The rows of % in submission % are no longer kept.', file, submission using hint = 'Submit the file again.';
    end if;
    return query execute format($query$
        with faults as (
            select r.row_number, array_agg(distinct reason) as reasons, max(r.cells::text)::jsonb as cells
            from dqops.quarantine_store as r cross join unnest(r.reasons) as reason
            where r.resource_id = $1
                and r.batch in (select id || '.' || revision from dqops.submission_jobs where submission_id = $2)
            group by r.row_number
        )
        select s.row_number, coalesce(f.reasons, '{}'), to_jsonb(s.*) - 'row_number' - '_flex'
        from %s as s left join faults as f using (row_number)
        union all
        select * from faults where cells is not null
    $query$, job.staging_table::regclass) using job.staging_table, submission;
end $$;

create function dqops.invalid_rows(submission bigint, file text)
returns table (row_number bigint, reasons text[], cells jsonb) language sql stable as $$
    select * from dqops.submitted_rows(submission, file) as r where r.reasons <> '{}'
$$;

-- A row is valid only once every rule that reads its file has run.
create function dqops.valid_rows(submission bigint, file text) returns table (row_number bigint, cells jsonb)
language plpgsql stable set search_path = pg_catalog, pg_temp as $$
begin
    if exists (
        select from dqops.submission_jobs as j
        where j.submission_id = submission and file = any(j.prerequisites) and j.state <> 'finished'
    ) then
        raise 'The cross-file rules on % in submission % have not run.', file, submission
            using hint = 'Send every file, and correct their errors or set crossFileGate to false in the contract.';
    end if;
    return query select r.row_number, r.cells from dqops.submitted_rows(submission, file) as r where r.reasons = '{}';
end $$;
