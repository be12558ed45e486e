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
)
union all
select
    format('The login cannot read %%s of the relations in schema %%I.', count(*), n.nspname),
    format(
        'GRANT USAGE ON SCHEMA %%1$I TO %%2$I; GRANT SELECT ON ALL TABLES IN SCHEMA %%1$I TO %%2$I; '
        'ALTER DEFAULT PRIVILEGES FOR ROLE %%3$s IN SCHEMA %%1$I GRANT SELECT ON TABLES TO %%2$I;',
        n.nspname, current_user, c.relowner::regrole
    )
from pg_catalog.pg_class as c
join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
where n.nspname = any(%(watch)s::name[] || 'raw'::name) and c.relkind in ('r', 'p', 'v', 'm', 'f')
    and not (has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select'))
group by n.nspname, c.relowner;
