create table dqops.raw_table_versions (
    id bigint generated always as identity primary key,
    resource_identity text not null,
    version integer not null check (version > 0),
    schema_name text not null,
    table_name text not null,
    storage text, -- the table's oid and file, which change when its loader replaces or truncates it
    -- The version that a reverted repair wrote stays on record, because marts may have been built from it.
    status text not null default 'accepted' check (status in ('accepted', 'rejected', 'reverted')),
    owned boolean not null default false, -- whether dqops made the table, and so may ever drop it
    loaded_at timestamptz not null default now(),
    registered_at timestamptz not null default now(),
    -- Provenance that nobody gave is NULL, never a constant.
    source_file_hash text,
    parser_version text,
    normalization_version text,
    parse_settings jsonb, -- what the source declared
    layout jsonb, -- what the file itself forced: format, encoding, separator or sheet, header_rows, labels, spellings
    source_location text,
    evidence_address text, -- where the bytes of source_file_hash are kept
    row_count bigint,
    rejection jsonb, -- the gate's message
    doubts jsonb not null default '[]', -- messages about a version that passed the gate
    unique (resource_identity, version)
);
create index on dqops.raw_table_versions (schema_name, table_name);

create table dqops.live_versions (
    resource_identity text primary key,
    version_id bigint not null unique references dqops.raw_table_versions
);

create view dqops.live_tables as
select v.resource_identity, v.schema_name, v.table_name, v.version, v.id as version_id, v.loaded_at
from dqops.live_versions as live
join dqops.raw_table_versions as v on v.id = live.version_id;
