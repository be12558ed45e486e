-- A consent covers one purpose, one model and one statement of what is sent. If any of them changes, it no longer holds.
create table dqops.model_consents (
    id bigint generated always as identity primary key,
    purpose text not null,
    model text not null,
    sends text not null,
    granted_by text not null,
    granted_at timestamptz not null default now(),
    revoked_by text,
    revoked_at timestamptz
);
create unique index on dqops.model_consents (purpose) where revoked_at is null;

-- A row is written before its call, with the most that the call can cost, and corrected after it.
create table dqops.model_calls (
    id bigint generated always as identity primary key,
    consent_id bigint not null references dqops.model_consents,
    run_id text not null,
    subject text not null,
    called_at timestamptz not null default now(),
    status text not null default 'started' check (status in ('started', 'answered', 'failed')),
    input_tokens integer not null,
    output_tokens integer not null,
    error text
);
create index on dqops.model_calls (run_id);
