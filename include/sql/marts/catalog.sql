-- name: declare
insert into dqops.mart_definitions as stored (
    mart_id, version, description, domain, sources, canonical_columns, expectations, refresh_policy,
    serving_blocked, serving_blocked_reason, reader_roles, sample_queries
)
select
    mart_id, version, description, domain, sources, canonical_columns, expectations, refresh_policy,
    serving_blocked, serving_blocked_reason, reader_roles, sample_queries
from jsonb_populate_recordset(null::dqops.mart_definitions, %(marts)s)
on conflict (mart_id) do update set
    version = excluded.version, description = excluded.description, domain = excluded.domain,
    sources = excluded.sources, canonical_columns = excluded.canonical_columns, expectations = excluded.expectations,
    refresh_policy = excluded.refresh_policy, reader_roles = excluded.reader_roles,
    sample_queries = excluded.sample_queries,
    serving_blocked = excluded.serving_blocked, serving_blocked_reason = excluded.serving_blocked_reason
where excluded.serving_blocked or not stored.serving_blocked or stored.mart_id <> all(%(invalid)s::text[]);

-- name: block
update dqops.mart_definitions
set serving_blocked = true,
    serving_blocked_reason = case when serving_blocked then serving_blocked_reason else %(reason)s end
where mart_id = any(%(marts)s::text[])
returning mart_id;

-- name: unknown_roles
select array(select role from unnest(%(roles)s::text[]) as role except select rolname from pg_catalog.pg_roles);

-- name: note_revoked
update dqops.reader_grants as g set revoked = not revoked
from {{relations}} as c
where (c.schema_name, c.table_name) = (g.schema_name::name, g.table_name::name)
    and g.revoked = has_table_privilege(g.reader::oid, c.oid, 'select');

-- name: ended_grants
-- Forgets the grants of marts that opted out, and those that were lost with a view that someone dropped.
with ended as (
    delete from dqops.reader_grants as g
    where g.schema_name = 'mart' and g.table_name <> '' and not g.revoked and (
        not exists (select from {{relations}} as c where (c.schema_name, c.table_name) = ('mart', g.table_name::name))
        or g.table_name in (select mart_id from dqops.mart_definitions where not reader_roles)
    )
    returning *
)
select format('revoke select on mart.%%I from %%I', table_name, r.rolname) as statement
from ended join pg_catalog.pg_roles as r on r.oid = ended.reader
where r.rolname = any(%(roles)s::name[]) and to_regclass(format('mart.%%I', table_name)) is not null;

-- name: new_grants
with new as (
    insert into dqops.reader_grants (reader, schema_name, table_name)
    select r.oid, wanted.*
    from pg_catalog.pg_roles as r
    cross join (
        values ('mart', ''), ('dqops', ''), ('dqops', 'servable_marts')
        union all
        select 'mart', mart_id from dqops.mart_definitions
        where reader_roles and to_regclass(format('mart.%%I', mart_id)) is not null
    ) as wanted
    where r.rolname = any(%(roles)s::name[])
    on conflict do nothing
    returning *
)
select format('grant usage on schema %%I to %%s', schema_name, reader) as statement
from new where table_name = '' and not has_schema_privilege(reader::oid, schema_name, 'usage')
union all
select format('grant select on %%I.%%I to %%s', schema_name, table_name, reader) from new where table_name <> '';

-- name: list
select
    m.mart_id as id, coalesce(m.last_refresh_status, 'never_built') as status, m.last_row_count as rows,
    m.refresh_policy as policy, m.last_refreshed_at, m.source_data_oldest,
    extract(day from now() - m.source_data_oldest)::integer as data_age_days, b.blocked_by, b.reason as blocked_reason
from dqops.mart_definitions as m
left join dqops.blocked_marts as b using (mart_id)
order by m.mart_id;

-- name: downstream
select array(select distinct mart_id from dqops.mart_sources where upstream_mart = %(mart)s)
from dqops.mart_definitions where mart_id = %(mart)s;

-- name: forget
with resolved as (
    update dqops.ingestion_findings set resolved_at = now() where resource_id = %(resource)s and resolved_at is null
), unaudited as (
    delete from dqops.audited_resources where resource_id = %(resource)s
)
delete from dqops.mart_definitions where mart_id = %(mart)s;
