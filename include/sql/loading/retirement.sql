-- name: resources
with readers as (
    select v.resource_identity, array_agg(distinct s.mart_id) as marts
    from dqops.mart_sources as s join dqops.raw_table_versions as v on v.id = s.version_id
    group by 1
)
select
    resource_identity as id,
    case
        when retired.retired_at is not null then 'retired'
        when v.id is null then 'not_live'
        when r.oid is null then 'gone'
        else 'live'
    end as status,
    v.id as version_id, v.version, v.schema_name || '.' || v.table_name as table, r.oid is not null as has_table,
    coalesce(readers.marts, '{}') as marts
from (
    select distinct resource_identity from dqops.raw_table_versions
    where %(identity)s::text is null or resource_identity = %(identity)s
) as known
left join dqops.live_versions as live using (resource_identity)
left join dqops.retired_resources as retired using (resource_identity)
left join readers using (resource_identity)
left join (select id, version, schema_name, table_name from dqops.raw_table_versions) as v
    on v.id = coalesce(live.version_id, retired.version_id)
left join {{relations}} as r on (r.schema_name, r.table_name) = (v.schema_name::name, v.table_name::name)
order by 1;

-- name: once_declared
-- The live resources that were once in `sources/`, less those that a person has restored as they are.
select resource_identity from dqops.declared_resources join dqops.live_versions as live using (resource_identity)
where (%(identities)s::text[] is null or resource_identity = any(%(identities)s))
    and not exists (
        select from dqops.resource_decisions as d
        where (d.resource_identity, d.version_id, d.action) = (live.resource_identity, live.version_id, 'restore')
    );

-- name: is_restored
-- Restoring it again is a new decision only if another resource has repeated its file since.
select from dqops.resource_decisions as d join dqops.raw_table_versions as v on v.id = d.version_id
where (d.resource_identity, d.version_id, d.action) = (%(identity)s, %(version_id)s, 'restore') and not exists (
    select from dqops.raw_table_versions as later
    where later.registered_at > d.decided_at
        and (later.source_file_hash = v.source_file_hash or (later.schema_name, later.table_name) = (v.schema_name, v.table_name))
);

-- name: decide
insert into dqops.resource_decisions (resource_identity, action, version_id) values (%(identity)s, %(action)s, %(version_id)s)
on conflict (resource_identity) do update set action = excluded.action, version_id = excluded.version_id, decided_at = now();

-- name: retire
with findings as (
    update dqops.ingestion_findings set resolved_at = now() where resource_id = %(identity)s and resolved_at is null
)
delete from dqops.live_versions where resource_identity = %(identity)s;
