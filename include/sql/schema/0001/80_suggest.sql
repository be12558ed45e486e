create table dqops.suggestion_runs (
    id bigint generated always as identity primary key,
    target text not null,
    state text not null default 'pending'
        check (state in ('pending', 'suggesting', 'suggested', 'applying', 'applied', 'undone', 'failed')),
    run_id text not null,
    started_by text not null,
    started_at timestamptz not null default now(),
    suggested integer,
    warnings jsonb not null default '[]',
    error text
);

-- One row for each topic of a table, so a decision outlasts the run that prompted it.
-- json, not jsonb, keeps the order of a rule's keys and of a row's columns.
create table dqops.suggestions (
    id bigint generated always as identity primary key,
    run bigint not null references dqops.suggestion_runs,
    schema_name text not null,
    table_name text not null,
    topic text[] not null,
    columns text[] not null,
    kind text not null,
    source text not null check (source in ('profile', 'schema', 'template', 'model')),
    template text,
    rationale jsonb not null,
    rule json not null,
    flags json not null,
    rows bigint not null,
    holds boolean not null,
    failing_rows bigint,
    samples json not null,
    status text not null default 'pending' check (status in ('pending', 'accepted', 'rejected', 'exported')),
    edited_by text,
    decided_by text,
    decided_at timestamptz,
    note text,
    contract_id text,
    unique (schema_name, table_name, topic)
);

-- Users' templates. One with the id of a built-in template takes its place.
create table dqops.rule_templates (
    id text primary key,
    definition json not null,
    published_by text not null,
    published_at timestamptz not null default now()
);

-- The embedding of each name that a template's slot goes by.
create table dqops.template_vectors (
    text text primary key,
    model text not null,
    vector real[] not null
);
