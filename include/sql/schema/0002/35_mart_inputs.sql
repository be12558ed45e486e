-- Each mart's latest build that ran its query, whether it is served or held. The mart is due when any of this changes.
create table dqops.mart_attempts (
    mart_id text primary key references dqops.mart_definitions on delete cascade,
    inputs jsonb,
    -- The resources that had left the project, and a digest of the rules and decisions: NULL if a check did not finish.
    checked_under jsonb
);

-- The measures of each table that a mart's published builds read. A row is added only when the table has changed.
create table dqops.mart_input_history (
    id bigint generated always as identity primary key,
    mart_id text not null references dqops.mart_definitions on delete cascade,
    resource_id text not null,
    schema_name text not null,
    table_name text not null,
    look jsonb not null,
    overruled boolean not null -- the build was held, and a person published it
);
create index on dqops.mart_input_history (mart_id, resource_id, id);
create index on dqops.mart_input_history (schema_name, table_name, id);

-- Changes when the write counters start again from zero: after a reset, a crash or a failover.
create function dqops.counters_started() returns text language sql stable
return concat_ws(
    '/',
    extract(epoch from pg_catalog.pg_stat_get_bgwriter_stat_reset_time()),
    (
        select extract(epoch from pg_catalog.pg_stat_get_db_stat_reset_time(oid))
        from pg_catalog.pg_database where datname = current_database()
    )
);

-- Changes with a relation's columns, or with a view's query. Unlike pg_get_viewdef, it takes no lock.
create function dqops.definition_digest(relation oid) returns text language plpgsql stable strict as $$
begin
    return md5(concat(
        (
            select string_agg(concat_ws(' ', attnum, attname, atttypid, atttypmod), ',' order by attnum)
            from pg_catalog.pg_attribute where attrelid = relation and attnum > 0
        ),
        (select ev_action::text from pg_catalog.pg_rewrite where ev_class = relation and rulename = '_RETURN')
    ));
end $$;

alter table dqops.mart_sources
    add column definition text,
    add column loaded_signature text; -- what the signature becomes if only the counting of the table's load was late

-- Nothing rebuilds a manual mart, so for it a source is also superseded by a write, a new definition or a new build.
create or replace view dqops.mart_source_states as
select
    s.mart_id, s.schema_name, s.table_name, s.upstream_mart, s.version_id, s.signature, used.resource_identity,
    case
        when m.refresh_policy = 'manual' and upstream.last_refreshed_at > m.last_refreshed_at then 'superseded'
        when s.upstream_mart is not null then 'current'
        when used.resource_identity in (select resource_identity from dqops.retired_resources) and live.version_id is null
            then 'superseded' -- a rebuild is meant to leave it out
        when live.version_id <> s.version_id and live_table.oid is not null then 'superseded'
        when live_table.oid is null or (s.version_id is not null and live.version_id is null) then 'lost'
        when m.refresh_policy <> 'manual' then 'current'
        when s.signature is not null
            and dqops.write_signature(live_table.oid) not in (s.signature, coalesce(s.loaded_signature, '')) then 'superseded'
        when s.definition is not null and s.definition <> dqops.definition_digest(live_table.oid) then 'superseded'
        else 'current'
    end as state,
    live_table.oid as live_oid
from dqops.mart_sources as s
join dqops.mart_definitions as m using (mart_id)
left join dqops.mart_definitions as upstream on upstream.mart_id = s.upstream_mart
left join dqops.raw_table_versions as used on used.id = s.version_id
left join dqops.live_tables as live using (resource_identity)
left join (pg_catalog.pg_class as live_table join pg_catalog.pg_namespace as n on n.oid = live_table.relnamespace)
    on n.nspname = coalesce(live.schema_name, s.schema_name)::name
    and live_table.relname = coalesce(live.table_name, s.table_name)::name;

-- Release 0.1 recorded enough about a mart that reads only tables and marts, and calls no function of the user's.
-- Any other mart has no attempt on record, and is rebuilt once; so is one that was being kept from its rebuild.
insert into dqops.mart_attempts (mart_id, inputs)
select m.mart_id, jsonb_build_object(
    'hash', m.inputs_hash,
    'counters_started', dqops.counters_started(),
    'tables', coalesce(jsonb_agg(to_jsonb(s) || jsonb_build_object(
        'kind', case when s.upstream_mart is null then 'table' else 'mart' end,
        'resource_id', coalesce(v.resource_identity, dqops.watch_resource(s.schema_name, s.table_name)),
        'owned', v.owned is true, 'data_at', null, 'definition', dqops.definition_digest(c.oid)
    )) filter (where s.mart_id is not null), '[]'),
    'upstream', coalesce(jsonb_object_agg(
        upstream.mart_id, extract(epoch from least(upstream.last_refreshed_at, m.last_refreshed_at))::text
    ) filter (where upstream.mart_id is not null), '{}')
)
from dqops.mart_definitions as m
left join dqops.mart_sources as s using (mart_id)
left join dqops.mart_definitions as upstream on upstream.mart_id = s.upstream_mart
left join dqops.raw_table_versions as v on v.id = s.version_id
left join (pg_catalog.pg_class as c join pg_catalog.pg_namespace as n on n.oid = c.relnamespace)
    on (n.nspname, c.relname) = (s.schema_name::name, s.table_name::name)
where m.inputs_hash is not null
    and dqops.mart_resource(m.mart_id) not in (
        select resource_id from dqops.ingestion_findings where mode = 'mart_hold' and resolved_at is null
    )
    and not exists (
        select from pg_catalog.pg_proc as p
        where p.oid >= 16384 and p.pronamespace <> 'dqops'::regnamespace
            and strpos(lower(split_part(m.sql_definition, '/* the mart''s own SQL */', -1)), lower(p.proname)) > 0
    )
group by m.mart_id
having bool_and(s.mart_id is null or coalesce(c.relkind in ('r', 'm'), false));

-- A query that fails leaves no record of what it read. So a failure is stamped with the state of the served build's
-- sources, and the mart is due again as soon as that changes.
create function dqops.sources_digest(mart text) returns text language sql stable as $$
    select md5(coalesce(string_agg(
        dqops.write_signature(live_oid) || dqops.definition_digest(live_oid), ',' order by schema_name, table_name
    ), ''))
    from dqops.mart_source_states where mart_id = mart and upstream_mart is null
$$;
alter table dqops.mart_build_history add column sources_digest text;

create function dqops.note_attempt() returns trigger language plpgsql as $$
begin
    if new.error is not null then
        new.sources_digest := dqops.sources_digest(new.mart_id);
    end if;
    -- Release 0.1 kept a mart from being built, with a finding of mode `mart_hold`. A build's own outcome replaces it.
    update dqops.ingestion_findings set resolved_at = now()
    where mode = 'mart_hold' and resource_id = dqops.mart_resource(new.mart_id) and resolved_at is null;
    return new;
end $$;
create trigger note_attempt before insert on dqops.mart_build_history for each row execute function dqops.note_attempt();
