-- At most one repair for each broken version, as it stands now. Its history is in parse_repair_audit.
create table dqops.repairs (
    id bigint generated always as identity primary key,
    resource_id text not null,
    version_id bigint not null unique references dqops.raw_table_versions,
    reference_version integer, -- the snapshot that it is verified against
    repair_class text not null,
    signature text not null,
    tier text not null check (tier in ('known', 'model')),
    status text not null check (status in ('reported', 'proposed', 'applied', 'refused', 'rejected', 'reverted')),
    recipe jsonb,
    old_columns text[] not null,
    new_columns text[] not null,
    verification jsonb, -- of the last time that it passed
    reason jsonb, -- why it was refused, or why it waits for a person
    result_version_id bigint references dqops.raw_table_versions,
    previous_live_id bigint references dqops.raw_table_versions,
    decided_by text, -- the person behind its status, if there is one
    approved_by text, -- of a waiting repair that the next run of its stage is to verify and apply
    created_at timestamptz not null default now(),
    changed_at timestamptz not null default now()
);
create index on dqops.repairs (resource_id);
create index on dqops.repairs (result_version_id);

create table dqops.parse_repair_audit (
    id bigint generated always as identity primary key,
    repair_id bigint not null references dqops.repairs,
    resource_id text not null,
    happened_at timestamptz not null default clock_timestamp(),
    run_id text not null,
    actor text, -- NULL when dqops acted by itself
    phase text not null, -- the class, or llm_assisted
    operation text not null check (operation in ('apply', 'dry_run', 'skip', 'reject', 'revert')),
    ok boolean not null,
    dry_run boolean not null, -- verified, and rolled back
    old_columns text[] not null,
    new_columns text[] not null,
    detail jsonb not null
);
create index on dqops.parse_repair_audit (repair_id);
create trigger append_only before update or delete or truncate on dqops.parse_repair_audit
for each statement execute function dqops.refuse_ledger_edit();

create table dqops.repair_autonomy (
    repair_class text primary key,
    level text not null check (level in ('report', 'propose', 'apply_known', 'apply_broad')),
    changed_at timestamptz not null default now()
);

create table dqops.repair_calibrations (
    id bigint generated always as identity primary key,
    repair_class text not null,
    basis text not null default 'planted',
    measured_at timestamptz not null default now(),
    measured_by text not null,
    tables integer not null,
    planted integer not null,
    near_misses integer not null,
    repaired integer not null, -- planted faults that came out exactly right, with no need of a person
    wrong integer not null -- repairs that would have been applied and are not exactly right
);

create table dqops.code_drafts (
    id bigint generated always as identity primary key,
    signature text not null,
    parser text not null,
    source text not null,
    diff text not null,
    drafted_for text not null,
    drafted_at timestamptz not null default now()
);
