-- What the last run of a sweep could not evaluate. A gap that lasts is a finding.
create table dqops.gaps (
    mode text not null,
    resource_id text not null,
    reason jsonb not null,
    runs integer not null, -- in a row; a retried task is the same run
    last_run_id text not null,
    is_lasting boolean not null,
    primary key (resource_id, mode)
);
