create type dqops.severity as enum ('info', 'warn', 'critical');

-- One row for each episode of a problem.
create table dqops.ingestion_findings (
    id bigint generated always as identity primary key,
    resource_id text not null,
    mode text not null,
    detector text not null,
    finding_key text not null,
    input_hash bytea not null, -- of resource, detector and key, which can be too long for an index
    episode integer not null,
    severity dqops.severity not null,
    code text not null,
    params jsonb not null,
    cause text not null,
    owner text,
    alert text not null check (alert in ('chain', 'now', 'never')),
    first_seen_at timestamptz not null default now(),
    last_seen_at timestamptz not null default now(),
    resolved_at timestamptz,
    acknowledged_at timestamptz,
    acknowledged_by text,
    unique (mode, input_hash, episode)
);
create unique index on dqops.ingestion_findings (mode, input_hash) where resolved_at is null;
create index on dqops.ingestion_findings using hash (resource_id);

-- A mute outlasts episodes, so that a problem that comes and goes stays quiet.
create table dqops.mutes (
    mode text not null,
    input_hash bytea not null,
    reason text not null,
    until timestamptz not null,
    muted_by text not null,
    primary key (mode, input_hash)
);

create table dqops.decisions (
    id bigint generated always as identity primary key,
    decided_at timestamptz not null default now(),
    decided_by text not null,
    action text not null,
    subject text not null,
    detail jsonb not null
);
create index on dqops.decisions (subject);

create table dqops.stage_runs (
    id bigint generated always as identity primary key,
    stage text not null,
    run_id text not null,
    started_at timestamptz not null,
    finished_at timestamptz not null default now(),
    summary jsonb not null,
    error text
);
create index on dqops.stage_runs (stage, finished_at);

-- The last audit of each mart and watched relation: "clean" is observed, and traffic orders the findings.
create table dqops.audited_resources (
    resource_id text primary key,
    hits_30d bigint not null,
    audited_at timestamptz not null default now()
);

create view dqops.open_findings as
select f.*, coalesce(a.hits_30d, 0) as hits_30d, m.until as muted_until, m.reason as mute_reason
from dqops.ingestion_findings as f
left join dqops.audited_resources as a using (resource_id)
left join dqops.mutes as m on (m.mode, m.input_hash) = (f.mode, f.input_hash) and m.until > now()
where f.resolved_at is null;
