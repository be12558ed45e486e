-- name: declare
insert into dqops.mart_definitions (
    mart_id, version, description, domain, sources, canonical_columns, expectations, refresh_policy,
    serving_blocked, serving_blocked_reason
)
select
    mart_id, version, description, domain, sources, canonical_columns, expectations, refresh_policy,
    serving_blocked, serving_blocked_reason
from jsonb_populate_recordset(null::dqops.mart_definitions, %(marts)s)
on conflict (mart_id) do update set
    version = excluded.version, description = excluded.description, domain = excluded.domain,
    sources = excluded.sources, canonical_columns = excluded.canonical_columns, expectations = excluded.expectations,
    refresh_policy = excluded.refresh_policy, serving_blocked = excluded.serving_blocked,
    serving_blocked_reason = excluded.serving_blocked_reason;

-- name: unknown_roles
select array(select role from unnest(%(roles)s::text[]) as role except select rolname from pg_catalog.pg_roles);

-- name: missing_grants
select format('grant usage on schema %%I to %%I', schema, role) as statement
from unnest(%(roles)s::text[]) as role, unnest(array['mart', 'dqops']) as schema
where not has_schema_privilege(role, schema, 'usage')
union all
select format('grant select on %%I.%%I to %%I', c.schema_name, c.table_name, role)
from unnest(%(roles)s::text[]) as role
cross join (select 'dqops', 'servable_marts' union all select 'mart', mart_id from dqops.mart_definitions) as v (schema, name)
join {{relations}} as c on (c.schema_name, c.table_name) = (v.schema::name, v.name::name)
where not has_table_privilege(role, c.oid, 'select');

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
