-- name: shape
select a.name::text, concat_ws('/', a.type_oid, a.type_modifier, a.collation_oid)
from {{relations}} as r join {{columns}} as a on a.relation = r.oid
where (r.schema_name, r.table_name) = (%(schema)s::name, %(name)s::name)
order by a.position;

-- name: replace_rows
delete from {served};
insert into {served} select * from {staged};
drop table {staged};
analyze {served};

-- name: replace_table
create or replace view {view} as select * from {staged} where dqops.serves({id}, {version});
drop table if exists {served};
alter table {staged} rename to {name};

-- name: dependents
-- What other people have built on a mart's view.
select array(
    select distinct coalesce(
        (select r.ev_class::regclass::text from pg_catalog.pg_rewrite as r
         where d.classid = 'pg_catalog.pg_rewrite'::regclass and r.oid = d.objid),
        pg_catalog.pg_describe_object(d.classid, d.objid, 0)
    )
    from pg_catalog.pg_depend as d
    where d.refclassid = 'pg_catalog.pg_class'::regclass and d.deptype = 'n'
        and d.refobjid = pg_catalog.to_regclass(format('mart.%%I', %(mart)s::text))
        and not exists (
            select from pg_catalog.pg_rewrite as own where own.oid = d.objid and own.ev_class = d.refobjid
        )
);

-- name: grants_and_comments
-- The statements that give a recreated view what the present one has.
with target as (
    select c.oid, format('mart.%%I', c.relname) as view, part.*
    from pg_catalog.pg_class as c
    cross join lateral (
        select 0, null::name, c.relacl
        union all
        select attnum, attname, attacl from pg_catalog.pg_attribute
        where attrelid = c.oid and attname = any(%(columns)s::name[])
    ) as part (position, column_name, acl)
    where c.oid = pg_catalog.to_regclass(format('mart.%%I', %(mart)s::text))
)
select format(
    'grant %%s %%s on %%s to %%s %%s',
    privilege_type, '(' || quote_ident(column_name) || ')', view,
    case grantee when 0 then 'public' else grantee::regrole::text end,
    case when is_grantable then 'with grant option' end
) as statement
from target cross join aclexplode(acl)
union all
select format(
    'comment on %%s is %%L', coalesce('column ' || view || '.' || quote_ident(column_name), 'view ' || view), description
)
from target
join pg_catalog.pg_description on objoid = oid and classoid = 'pg_catalog.pg_class'::regclass and objsubid = position;
