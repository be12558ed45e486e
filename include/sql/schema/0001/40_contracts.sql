create table dqops.contract_runs (
    id bigint generated always as identity primary key,
    contract_id text not null,
    contract_version text not null,
    run_id text not null,
    trigger text not null,
    objects text[] not null,
    started_at timestamptz not null,
    finished_at timestamptz not null default clock_timestamp(),
    passed integer not null,
    failed integer not null,
    errors integer not null,
    skipped integer not null,
    score double precision,
    dimension_scores jsonb not null,
    has_results boolean not null default true
);
create index on dqops.contract_runs (contract_id, id);
create index on dqops.contract_runs (started_at) where has_results;

-- `run` is a contract run. It has no foreign key, whose trigger would double the cost of storing a large run.
create table dqops.check_results (
    run bigint not null,
    position integer not null,
    object_name text,
    schema_name text,
    table_name text,
    column_name text,
    check_id text not null,
    kind text not null,
    dimension text not null,
    severity text not null,
    origin text not null,
    description text,
    status text not null check (status in ('pass', 'fail', 'error', 'skipped')),
    value numeric,
    threshold text not null,
    failed_rows bigint,
    message jsonb,
    query text,
    primary key (run, position)
);

-- json, not jsonb, keeps the order of a row's columns.
create table dqops.check_samples (
    run bigint not null,
    position integer not null,
    rows json not null,
    expires_at timestamptz not null,
    primary key (run, position)
);
create index on dqops.check_samples (expires_at);

create table dqops.contract_reviews (
    id bigint generated always as identity primary key,
    run bigint not null unique references dqops.contract_runs,
    assignee text,
    state text not null default 'pending'
        check (state in ('pending', 'acknowledged', 'approved', 'needs_review', 'denied')),
    note text,
    decided_by text,
    decided_at timestamptz
);

-- Where each object stands. `ran_until` is the end of the last window that the dispatcher ran.
create table dqops.contract_objects (
    contract_id text not null,
    object_name text not null,
    last_run bigint not null,
    in_review boolean not null,
    ran_until timestamptz,
    primary key (contract_id, object_name)
);

create table dqops.accepted_rules (
    schema_name text not null,
    table_name text not null,
    rule_id text generated always as (rule ->> 'id') stored,
    column_name text,
    rule json not null, -- jsonb would lose the order of its keys
    accepted_by text not null,
    accepted_at timestamptz not null default now(),
    primary key (schema_name, table_name, rule_id)
);

create view dqops.contract_scores as
select r.contract_id, r.id as run, r.started_at, s.dimension, s.score
from dqops.contract_runs as r, lateral (
    select 'overall' as dimension, r.score
    union all
    select key, value::double precision from jsonb_each_text(r.dimension_scores)
) as s;

create view dqops.failing_rows as
select r.contract_id, c.run, r.started_at, c.schema_name, c.table_name, c.column_name, c.check_id, failing_row
from dqops.check_samples as s
join dqops.check_results as c using (run, position)
join dqops.contract_runs as r on r.id = c.run
cross join json_array_elements(s.rows) as failing_row
where s.expires_at > now();
