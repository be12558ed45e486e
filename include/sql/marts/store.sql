-- name: shape
select name::text, concat_ws('/', type_oid, type_modifier, collation_oid) from {{columns}} as a
where relation = pg_catalog.to_regclass(%(relation)s) order by position;

-- name: state
select
    unique_index,
    exists (select from pg_catalog.pg_publication_rel where prrelid = pg_catalog.to_regclass(%(table)s)) as is_replicated
from dqops.mart_definitions where mart_id = %(mart)s;

-- name: version
select shape_version from dqops.mart_definitions where mart_id = %(mart)s;

-- name: count_filling
update dqops.mart_definitions set shape_version = shape_version + 1 where mart_id = %(mart)s;

-- name: scan
select count(*) as rows, sum({hash}) as total, array[{counts}]::bigint[] as filled from {table};

-- name: replace_rows
delete from {served};
insert into {served} select * from {new};
analyze {served};

-- name: point_view
create or replace view {view} as select * from {new} where dqops.serves({id}, {version});

-- name: unused_tables
select array(
    select relname::text from pg_catalog.pg_class
    where relnamespace = 'dqops_store'::regnamespace and relkind = 'r'
        and relname > %(prefix)s::name and relname < (%(prefix)s || 'z')::name
    except
    select table_name collate "C" from dqops.mart_copies where mart_id = %(mart)s
);

-- name: forget_copies
delete from dqops.mart_copies where mart_id = %(mart)s;

-- name: dependents
-- What other people have built on a mart's view or table.
select array(
    select distinct coalesce(r.ev_class::regclass::text, pg_catalog.pg_describe_object(d.classid, d.objid, 0))
    from pg_catalog.pg_depend as d
    left join pg_catalog.pg_rewrite as r on d.classid = r.tableoid and r.oid = d.objid
    where d.refclassid = 'pg_catalog.pg_class'::regclass and d.deptype = 'n'
        and d.refobjid = pg_catalog.to_regclass(%(relation)s)
        and (r.ev_class = pg_catalog.to_regclass(format('mart.%%I', %(mart)s::text))) is not true
);

-- name: grants_and_comments
-- The statements that give a relation's successor what it has now.
with target as (
    select c.oid, %(relation)s::text as name, case c.relkind when 'v' then 'view ' else 'table ' end as kind, part.*
    from pg_catalog.pg_class as c
    cross join lateral (
        select 0, null::name, c.relacl
        union all
        select attnum, attname, attacl from pg_catalog.pg_attribute
        where attrelid = c.oid and attname = any(%(columns)s::name[])
    ) as part (position, column_name, acl)
    where c.oid = pg_catalog.to_regclass(%(relation)s::text)
)
select format(
    'grant %%s %%s on %%s to %%s %%s',
    privilege_type, '(' || quote_ident(column_name) || ')', name,
    case grantee when 0 then 'public' else grantee::regrole::text end,
    case when is_grantable then 'with grant option' end
) as statement
from target cross join aclexplode(acl)
union all
select format('comment on %%s is %%L', coalesce('column ' || name || '.' || quote_ident(column_name), kind || name), description)
from target
join pg_catalog.pg_description on objoid = oid and classoid = 'pg_catalog.pg_class'::regclass and objsubid = position;

-- name: declared_comments
select format('comment on view mart.%%I is %%L', mart_id, description) as statement
from dqops.mart_definitions where mart_id = %(mart)s and description <> ''
union all
select format('comment on column mart.%%I.%%I is %%L', m.mart_id, c.name, c.description)
from dqops.mart_definitions as m
cross join jsonb_to_recordset(m.canonical_columns) as c (name text, description text)
join pg_catalog.pg_attribute as a
    on a.attrelid = pg_catalog.to_regclass(format('mart.%%I', m.mart_id)) and a.attname = c.name::name
where m.mart_id = %(mart)s and c.description <> '';
