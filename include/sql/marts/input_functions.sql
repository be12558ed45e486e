-- name: functions
-- The database's own functions, by name: a digest of every overload, and the text in which they name other functions.
with own as (
    select p.*, l.lanname
    from pg_catalog.pg_proc as p
    join pg_catalog.pg_namespace as n on n.oid = p.pronamespace
    join pg_catalog.pg_language as l on l.oid = p.prolang
    where p.oid >= 16384 and n.nspname not in ('dqops', 'information_schema') and not starts_with(n.nspname, 'pg_')
        and not exists (
            select from pg_catalog.pg_depend as d
            where (d.classid, d.objid, d.deptype) = ('pg_catalog.pg_proc'::regclass, p.oid, 'e')
        )
), calls as (
    select own.oid, string_agg(called.proname, ' ' order by called.proname) as names
    from own
    join pg_catalog.pg_depend as d on (d.classid, d.objid) = ('pg_catalog.pg_proc'::regclass, own.oid)
    join pg_catalog.pg_proc as called on (d.refclassid, d.refobjid) = ('pg_catalog.pg_proc'::regclass, called.oid)
    group by 1
)
select
    lower(proname) as name,
    md5(string_agg(
        concat_ws('/', oid, prosrc, prosqlbody::text, proargdefaults::text, proconfig, proisstrict, prosecdef), ',' order by oid
    )) as digest,
    string_agg(concat_ws(' ', prosrc, calls.names), ' ') as text,
    bool_or(lanname not in ('sql', 'plpgsql', 'internal') and provolatile <> 'i') as is_opaque,
    bool_or(
        oid in (select oprcode from pg_catalog.pg_operator) or oid in (select castfunc from pg_catalog.pg_cast)
    ) as is_implicit
from own left join calls using (oid)
group by 1;

-- name: called_by_views
select distinct lower(p.proname) as name
from unnest(%(views)s::text[]::regclass[]) as wanted (oid)
join pg_catalog.pg_rewrite as rule on rule.ev_class = wanted.oid
join pg_catalog.pg_depend as d on (d.classid, d.objid) = ('pg_catalog.pg_rewrite'::regclass, rule.oid)
join pg_catalog.pg_proc as p on (d.refclassid, d.refobjid) = ('pg_catalog.pg_proc'::regclass, p.oid);
