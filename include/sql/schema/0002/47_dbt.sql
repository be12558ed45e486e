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
    tags text[] not null default '{}',
    url text,
    file text not null,
    loaded_at_field text,
    checksum text, -- of its code, with the project's macros that it calls
    changed_at timestamptz, -- when dbt first parsed that code; NULL until the code is seen to change
    compiled_sql text -- the last that dbt compiled from that code
);
create index on dqops.dbt_nodes (schema_name, table_name);
