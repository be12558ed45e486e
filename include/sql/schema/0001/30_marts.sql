-- The kept and candidate tables of each macro that left a marker in a mart's resolved SQL.
create function dqops.macro_coverage(resolved text) returns bigint[] language sql immutable as $$
    select array(
        select regexp_match(left(marker, 40), '^(\d+) of (\d+)')::bigint[]
        from unnest((string_to_array(resolved, 'macro_coverage: kept '))[2:]) as marker
        where left(marker, 40) ~ '^\d+ of \d+'
    )
$$;

create table dqops.mart_definitions (
    -- As the mart's file declares it.
    mart_id text primary key,
    version text,
    description text,
    domain text,
    sources jsonb not null default '[]',
    canonical_columns jsonb not null default '[]',
    expectations jsonb not null default '{}',
    refresh_policy text not null default 'manual',
    serving_blocked boolean not null default false,
    serving_blocked_reason text,
    -- As the data being served was built.
    sql_definition text, -- with its macros resolved
    coverage bigint[] generated always as (dqops.macro_coverage(sql_definition)) stored,
    inputs_hash text,
    unique_index text[] not null default '{}',
    shape_version integer not null default 0,
    last_row_count bigint,
    last_refreshed_at timestamptz,
    source_data_oldest timestamptz,
    -- The latest attempt, which may have failed.
    last_refresh_status text,
    check (not serving_blocked or serving_blocked_reason is not null)
);

create table dqops.mart_build_history (
    id bigint generated always as identity primary key,
    mart_id text not null,
    built_at timestamptz not null default clock_timestamp(),
    status text not null check (status in ('built', 'build_failed', 'refresh_failed')),
    row_count bigint,
    seconds real,
    inputs_hash text,
    source_tables text[],
    error jsonb
);
create index on dqops.mart_build_history (mart_id, built_at);

-- Every relation that the served data was read from, directly or through views.
create table dqops.mart_sources (
    mart_id text not null references dqops.mart_definitions on delete cascade,
    schema_name text not null,
    table_name text not null,
    upstream_mart text,
    version_id bigint references dqops.raw_table_versions,
    signature text, -- of a table that another tool made, which can change without a new version
    primary key (mart_id, schema_name, table_name)
);
create index on dqops.mart_sources (upstream_mart) where upstream_mart is not null;
create index on dqops.mart_sources (version_id);

create table dqops.query_analytics (
    queried_at timestamptz not null default now(),
    relation text not null -- schema.name
);
create index on dqops.query_analytics (queried_at);

-- A relation and its partitions. Unlike pg_partition_tree, it takes no lock.
create function dqops.partitions(relation oid) returns setof pg_catalog.pg_class language sql stable as $$
    with recursive tree (oid) as (
        select relation union all select i.inhrelid from tree join pg_catalog.pg_inherits as i on i.inhparent = tree.oid
    )
    select c.* from tree join pg_catalog.pg_class as c using (oid)
$$;

create function dqops.write_count(c pg_catalog.pg_class) returns text language sql stable as $$
    select c.oid || '/' || c.relfilenode || '/'
        || (pg_stat_get_tuples_inserted(c.oid) + pg_stat_get_tuples_updated(c.oid) + pg_stat_get_tuples_deleted(c.oid))
$$;

-- Changes when a relation is replaced, truncated or written to. Each night asks it of every table.
create function dqops.write_signature(relation oid) returns text language plpgsql stable strict as $$
declare
    root pg_catalog.pg_class;
begin
    select * into root from pg_catalog.pg_class where oid = relation;
    if not root.relhassubclass then -- the same, in a third of the time
        return md5(dqops.write_count(root));
    end if;
    return (select md5(string_agg(dqops.write_count(p), ',' order by p.oid)) from dqops.partitions(relation) as p);
end $$;

-- What has become of each source since the build.
create view dqops.mart_source_states as
select
    s.*, used.resource_identity,
    case
        when s.upstream_mart is not null then 'current'
        when live.version_id <> s.version_id and live_table.oid is not null then 'superseded'
        when live_table.oid is null or (s.version_id is not null and live.version_id is null) then 'lost'
        else 'current'
    end as state,
    live_table.oid as live_oid
from dqops.mart_sources as s
left join dqops.raw_table_versions as used on used.id = s.version_id
left join dqops.live_tables as live using (resource_identity)
left join (pg_catalog.pg_class as live_table join pg_catalog.pg_namespace as n on n.oid = live_table.relnamespace)
    on n.nspname = coalesce(live.schema_name, s.schema_name)::name
    and live_table.relname = coalesce(live.table_name, s.table_name)::name;

-- A block extends to the marts that hold the blocked mart's data.
create view dqops.blocked_marts as
with recursive blocked (mart_id, blocked_by, reason) as (
    select mart_id, mart_id, serving_blocked_reason from dqops.mart_definitions where serving_blocked
    union
    select s.mart_id, b.blocked_by, b.reason from blocked as b join dqops.mart_sources as s on s.upstream_mart = b.mart_id
)
select distinct on (mart_id) * from blocked order by mart_id, blocked_by <> mart_id, blocked_by;

create view dqops.servable_marts as
select
    mart_id, version, description, domain, canonical_columns, last_row_count, last_refreshed_at, source_data_oldest,
    extract(day from now() - source_data_oldest)::integer as data_age_days
from dqops.mart_definitions as m
where last_row_count > 0
    and not exists (select from dqops.blocked_marts as b where b.mart_id = m.mart_id)
    and exists (
        select from pg_catalog.pg_class as c join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
        where n.nspname = 'mart' and c.relname = m.mart_id::name
    );

-- Every mart's view calls this once per query. Unlike a REVOKE, it stops every client and gives the reason.
create function dqops.serves(mart text, shape integer) returns boolean
language plpgsql stable parallel safe security definer set search_path = pg_catalog, pg_temp as $$
declare
    block record;
begin
    select * into block from dqops.blocked_marts where mart_id = mart;
    if found then
        raise insufficient_privilege using message = format(
            'mart.%s is blocked%s: %s', mart,
            case when block.blocked_by <> mart then format(' because mart.%s is', block.blocked_by) end, block.reason
        );
    end if;
    -- To a snapshot from before a change of shape, the new table would look empty.
    if not exists (select from dqops.mart_definitions where mart_id = mart and shape_version = shape) then
        raise serialization_failure using
            message = format('mart.%s was rebuilt in a new shape after this transaction began', mart),
            hint = 'Start the transaction again.';
    end if;
    return true;
end $$;
grant execute on function dqops.serves to public;
