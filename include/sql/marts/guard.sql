-- name: reached
-- Everything that the named relations and functions lead to. The client's search_path is unknown, so a bare name stands
-- for that name in every schema. Function bodies are text, so each of their words counts as a name.
with recursive reached (catalog, oid) as (
    select 'pg_catalog.pg_class'::regclass::oid, c.oid
    from unnest(%(schemas)s::name[], %(tables)s::name[]) as named (schema_name, table_name)
    join {{relations}} as c on c.table_name = named.table_name and c.schema_name = coalesce(named.schema_name, c.schema_name)
    union
    select p.tableoid, p.oid from pg_catalog.pg_proc as p
    where p.proname = any(%(functions)s::name[]) and p.pronamespace <> 'pg_catalog'::regnamespace
    union
    select next.* from reached cross join lateral (
        select d.refclassid, d.refobjid
        from pg_catalog.pg_rewrite as r
        join pg_catalog.pg_depend as d on d.classid = r.tableoid and d.objid = r.oid
        where reached.catalog = 'pg_catalog.pg_class'::regclass and r.ev_class = reached.oid
        union all
        select d.refclassid, d.refobjid from pg_catalog.pg_depend as d
        where reached.catalog <> 'pg_catalog.pg_class'::regclass and d.classid = reached.catalog and d.objid = reached.oid
        union all
        select mentioned.*
        from pg_catalog.pg_proc as p
        cross join regexp_matches(p.prosrc, '"([^"]+)"|(\w+)', 'g') as word
        cross join lateral (select coalesce(word[1], lower(word[2]))::name) as folded (name)
        cross join lateral (
            select tableoid, oid from pg_catalog.pg_class where relname = folded.name
            union all
            select tableoid, oid from pg_catalog.pg_proc
            where proname = folded.name and pronamespace <> 'pg_catalog'::regnamespace
        ) as mentioned
        where reached.catalog = p.tableoid and p.oid = reached.oid and p.pronamespace <> 'dqops'::regnamespace
    ) as next (catalog, oid)
    where next.catalog in ('pg_catalog.pg_class'::regclass, 'pg_catalog.pg_proc'::regclass, 'pg_catalog.pg_operator'::regclass)
)
select
    n.nspname::text as schema_name, n.nspname || '.' || c.relname as name, m.mart_id, b.blocked_by, b.reason,
    -- Built-in functions leave no dependency, so a view's calls to them are read from its stored tree.
    m.mart_id is null and exists (
        select from pg_catalog.pg_rewrite as r
        cross join regexp_matches(r.ev_action::text, ':funcid (\d+)', 'g') as call
        where r.ev_class = c.oid
            and (select proname from pg_catalog.pg_proc where oid = call[1]::oid) ~ ('^(' || %(runs_sql)s || ')$')
    ) as opaque
from reached
join pg_catalog.pg_class as c on c.tableoid = reached.catalog and c.oid = reached.oid
join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
-- A mart's previous and held builds are in tables of other names.
left join dqops.mart_copies as kept on n.nspname = 'dqops_store' and kept.table_name = c.relname::text collate "default"
left join dqops.mart_definitions as m
    on n.nspname in ('mart', 'dqops_store') and m.mart_id = coalesce(kept.mart_id, c.relname::text collate "default")
left join dqops.blocked_marts as b on b.mart_id = m.mart_id
union all
select null, p.proname, null, null, null, p.prosrc ~* ('\m(execute|' || %(runs_sql)s || ')\M')
from reached
join pg_catalog.pg_proc as p on p.tableoid = reached.catalog and p.oid = reached.oid
where p.pronamespace <> 'dqops'::regnamespace;

-- name: blocked
select * from dqops.blocked_marts;

-- name: oldest
select mart_id as mart, source_data_oldest::date::text as date, data_age_days as days
from dqops.servable_marts
where mart_id = any(%(marts)s) and data_age_days >= %(days)s
order by source_data_oldest limit 1;

-- name: record
insert into dqops.query_analytics (relation) select unnest(%(relations)s::text[]);
