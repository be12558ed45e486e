-- One row for each bucket of a relation, with the band that each of its readings was expected in.
-- A row without a bucket is a look at the whole relation, which `volume` and `null_share` compare.
alter table dqops.observations rename to metrics;
alter table dqops.metrics
    alter null_shares drop not null,
    add column bucket timestamp, -- its start, in the project's time zone
    add column readings jsonb, -- [[kind, column, segment, value], [number, rows, deviation]] for each metric
    add column bands jsonb, -- [[kind, column, segment, value], [low, usual, high]]
    add column oddities jsonb,
    add column details jsonb;
create unique index on dqops.metrics (resource_id, bucket) where bucket is not null;
create index on dqops.metrics (resource_id, observed_at) where bucket is null;
drop index dqops.observations_resource_id_observed_at_idx;

-- What is monitored in each relation, and where the last look ended.
create table dqops.monitors (
    resource_id text primary key,
    revision bigint not null, -- a writer names the one that it read, so that it overwrites nobody
    schema_name text not null,
    table_name text not null,
    stamp text, -- while it is the same, neither the rows nor the settings have changed
    mark jsonb,
    review_at timestamp,
    needed_from timestamp, -- earlier buckets are kept only to be shown
    findings jsonb not null,
    state jsonb not null
);
