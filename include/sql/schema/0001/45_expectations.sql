-- What the expectations stage saw: one row for each build of a mart, or each look at a watched relation.
create table dqops.observations (
    id bigint generated always as identity primary key,
    resource_id text not null,
    build_id bigint unique,
    observed_at timestamptz not null,
    row_count bigint not null,
    null_shares jsonb not null
);
create index on dqops.observations (resource_id, observed_at);
