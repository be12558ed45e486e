-- The nodes of dbt's manifest, as it was last read. A node that leaves the manifest leaves this table.
create table dqops.dbt_nodes (
    unique_id text primary key,
    kind text not null, -- model, snapshot, seed, source or exposure
    name text not null, -- as dbt selects it; an exposure's label
    schema_name text, -- NULL for an exposure, an ephemeral model, and a relation of another database
    table_name text,
    materialized text,
    parents text[] not null, -- unique ids
    owner text,
    description text not null default '',
    column_descriptions jsonb not null default '{}',
    classification jsonb, -- if any column is tagged as sensitive: {sensitive: [names], known: [names]}
    tags text[] not null default '{}',
    url text,
    file text not null,
    time_column text, -- its event_time or loaded_at_field
    checksum text, -- of its code, with the macros and ephemeral models that go into it
    changed_at timestamptz, -- of the first manifest seen with that code; NULL until the code is seen to change
    compiled_sql text, -- the last that dbt compiled from that code
    resource_id text generated always as (dqops.watch_resource(schema_name, table_name)) stored
);
create index on dqops.dbt_nodes (resource_id);

-- The node that speaks for each watched relation. A model may be declared as a source too.
create view dqops.dbt_relations as
select distinct on (resource_id) * from dqops.dbt_nodes
where resource_id is not null and kind in ('model', 'snapshot', 'source')
order by resource_id, kind = 'source', unique_id;

-- What each node reads. An ephemeral model has no relation, so its readers read its parents too.
create recursive view dqops.dbt_edges (child, parent) as
select unique_id, unnest(parents) from dqops.dbt_nodes
union
select edge.child, unnest(n.parents) from dbt_edges as edge
join dqops.dbt_nodes as n on n.unique_id = edge.parent and n.table_name is null;

-- The newest result of each model, test and freshness check, from dbt or from `dqops dbt test`.
create table dqops.dbt_results (
    unique_id text primary key,
    ran_at timestamptz, -- NULL if it has only been skipped
    outcome text check (outcome in ('pass', 'warn', 'fail', 'error')),
    measure double precision, -- a test's failures, unless they are sensitive, or a source's age in hours
    error text,
    skipped_at timestamptz, -- if it was skipped since
    target text, -- if dqops ran the test: the folder of the manifest
    reason jsonb -- and the message of why it did not pass
);
