-- Submissions and their jobs are numbered together, so that a bare id in a message can mean only one thing.
create sequence dqops.submission_ids;

create table dqops.submissions (
    id bigint primary key default nextval('dqops.submission_ids'),
    contract_id text not null,
    contract jsonb not null, -- as it was when the files came: every job of a submission applies the same rules
    request text unique, -- the task that asked for it, whose retry must not make a second one
    submitted_by text not null,
    created_at timestamptz not null default now(),
    updated_at timestamptz not null default now()
);

-- One job for each file, and one for each set of files that cross-file rules read.
create table dqops.submission_jobs (
    id bigint primary key default nextval('dqops.submission_ids'),
    submission_id bigint not null references dqops.submissions on delete cascade,
    name text not null,
    prerequisites text[] not null,
    state text not null check (state in ('waiting', 'ready', 'running', 'finished', 'invalid', 'failed')),
    revision integer not null, -- rises whenever the job must be done anew; the result of an earlier one is discarded
    location text,
    outcome jsonb not null,
    errors bigint not null,
    warnings bigint not null,
    staging_table text generated always as (outcome ->> 'table') stored,
    unique (submission_id, name)
);
