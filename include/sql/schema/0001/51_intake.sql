-- How the latest attempt at each source ended. One that stays `running` was interrupted.
create table dqops.source_states (
    resource_identity text primary key,
    outcome text not null check (outcome in ('running', 'loaded', 'unchanged', 'rejected', 'failed')),
    recipe text, -- a digest of the parser, normalization and settings that the attempt used
    problem jsonb,
    our_fault boolean not null default false,
    failures integer not null default 0, -- in a row
    failed_run text, -- the run that the last of them was counted for, whose retries add none
    unchanged_at timestamptz, -- set while the last file that the source gave is the live one
    first_tried_at timestamptz not null default now(),
    tried_at timestamptz not null default now()
);

-- The latest probe of each portal.
create table dqops.canary_probes (
    portal text primary key,
    resource_identity text not null,
    verdict text not null check (verdict in ('ok', 'serving_html', 'unreachable', 'header_changed')),
    problem jsonb,
    failures integer not null, -- in a row
    probed_at timestamptz not null default now(),
    run_id text
);
