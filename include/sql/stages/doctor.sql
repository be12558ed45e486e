-- name: lacking_privileges
select
    'The login cannot create temporary tables.' as problem,
    format('GRANT TEMPORARY ON DATABASE %%I TO %%I;', current_database(), current_user) as fix
where not has_database_privilege(current_database(), 'temporary')
union all
select
    format('The login cannot create tables in schema %%I.', name),
    case
        when n.oid is null then format('CREATE SCHEMA %%I AUTHORIZATION %%I;', name, current_user)
        else format('GRANT USAGE, CREATE ON SCHEMA %%I TO %%I WITH GRANT OPTION;', name, current_user)
    end
from unnest(%(ours)s::name[]) as name
left join pg_catalog.pg_namespace as n on n.nspname = name
where not coalesce(
    has_schema_privilege(n.oid, 'create') and has_schema_privilege(n.oid, 'usage'),
    has_database_privilege(current_database(), 'create')
);

-- name: owners
-- Each owner of what dqops reads in a schema. A loader that replaces a table drops its grants, so the login can read
-- the next one only through the owner's default privileges, or through a role that can read anyway.
with owners as (
    select
        c.schema_oid as namespace, c.schema_name as nspname, c.owner as relowner,
        count(*) filter (
            where not (has_schema_privilege(c.schema_oid, 'usage') and has_table_privilege(c.oid, 'select'))
        ) as unreadable
    from {{relations}} as c
    where c.schema_name = any(%(whole)s::name[])
        or (c.schema_name, c.table_name) in (select * from unnest(%(schemas)s::name[], %(tables)s::name[]))
    group by 1, 2, 3
)
select
    nspname as schema_name, relowner::regrole::text as owner, unreadable,
    pg_has_role(relowner, 'usage') or pg_has_role('pg_read_all_data', 'usage') or exists (
        select from pg_catalog.pg_default_acl as d, aclexplode(d.defaclacl) as given
        where d.defaclrole = relowner and d.defaclnamespace in (0, namespace) and d.defaclobjtype = 'r'
            and given.privilege_type = 'SELECT'
            and case when given.grantee = 0 then true else pg_has_role(given.grantee, 'usage') end
    ) as reads_new_tables,
    format(
        'GRANT USAGE ON SCHEMA %%1$I TO %%2$I; GRANT SELECT ON ALL TABLES IN SCHEMA %%1$I TO %%2$I;', nspname, current_user
    ) as grant_now,
    format(
        'ALTER DEFAULT PRIVILEGES FOR ROLE %%s IN SCHEMA %%I GRANT SELECT ON TABLES TO %%I;',
        relowner::regrole, nspname, current_user
    ) as grant_later
from owners order by 1, 2;

-- name: live_tables
select schema_name, table_name from dqops.live_tables where schema_name <> 'raw';

-- name: one_connection
select format('alter role %I connection limit 5;', rolname)
from pg_catalog.pg_roles where rolname = session_user and rolconnlimit = 1 and not rolsuper;
