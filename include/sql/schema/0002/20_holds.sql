-- A candidate that failed a check. The earlier data is served until good data comes, or a person publishes this one.
create table dqops.holds (
    id bigint generated always as identity primary key,
    resource_id text not null,
    candidate_id bigint not null, -- a row of raw_table_versions or, for a mart, of mart_build_history
    reasons jsonb not null,
    served jsonb, -- the measures of what was served; NULL if nothing was
    candidate jsonb not null,
    -- `replaced` by a later candidate that was held too; `cleared` by good data.
    status text not null default 'held' check (status in ('held', 'published', 'replaced', 'cleared')),
    held_at timestamptz not null default now(),
    ended_at timestamptz,
    published_by text
);
create unique index on dqops.holds (resource_id) where status = 'held';
create index on dqops.holds (resource_id, candidate_id);
