-- name: layout
-- What the values of a table's rows depend on, besides the rows. No row comes back if that cannot be told.
-- A catalog row's xmin changes with the row, so a change that was undone shows too.
with recursive tree (oid, link, is_leaving) as (
    select to_regclass(%(table)s)::oid, '', false
    union
    select i.inhrelid, i.xmin::text, i.inhdetachpending
    from tree join pg_catalog.pg_inherits as i on i.inhparent = tree.oid
), members as (
    select
        c.oid, c.relkind, c.oid = to_regclass(%(table)s) as is_root,
        format('%%I.%%I', n.nspname, c.relname) as name,
        has_table_privilege(c.oid, 'select') and has_schema_privilege(n.oid, 'usage') as may_select,
        c.relrowsecurity,
        md5(concat_ws('/', c.relfilenode, string_agg(tree.link, ',' order by tree.link), (
            select xmin from pg_catalog.pg_type where oid = c.reltype -- it is renamed with the table
        ), (
            select string_agg(concat_ws(' ', attnum, xmin), ',' order by attnum)
            from pg_catalog.pg_attribute where attrelid = c.oid and attnum > 0
        ))) as signature,
        -- The catalogs are updated in place, and a virtual column is computed when it is read.
        c.oid >= 16384 and c.relpersistence <> 't' and not bool_or(tree.is_leaving)
            and (c.relkind = 'p' or c.relam = (select oid from pg_catalog.pg_am where amname = 'heap'))
            and not exists (select from pg_catalog.pg_attribute where attrelid = c.oid and attgenerated = 'v') as is_plain
    from tree
    join pg_catalog.pg_class as c using (oid)
    join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
    group by c.oid, n.oid
)
select
    md5(concat_ws(
        '/',
        -- A restore, a failover and a crash may each use transaction ids again. A crash resets the statistics.
        extract(epoch from pg_postmaster_start_time()), pg_is_in_recovery(),
        (select extract(epoch from stats_reset) from pg_catalog.pg_stat_bgwriter),
        (
            select concat_ws(' ', oid, pg_database_collation_actual_version(oid))
            from pg_catalog.pg_database where datname = current_database()
        ),
        current_user, current_schemas(true), current_setting('datestyle'),
        current_setting('timezone'), current_setting('timezone_abbreviations'),
        case when current_setting('timezone') <> 'UTC' then (  -- governments change a zone's rules
            select sum(day * date_part('timezone', to_timestamp(86400.0::float8 * day))::bigint)
            from generate_series(0, 30000) as day
        ) end,
        min(concat_ws(' ', oid, case when relkind = 'p' then signature end)) filter (where is_root),
        (
            select string_agg(concat_ws(
                ' ',
                case when attcollation > 100 then pg_collation_actual_version(attcollation) end,
                case when atttypid >= 16384 then (
                    select md5(string_agg(concat_ws(' ', oid, xmin), ',' order by oid)) from pg_catalog.pg_enum
                ) end
            ), ',' order by attnum)
            from pg_catalog.pg_attribute where attrelid = to_regclass(%(table)s) and attnum > 0
        )
    )) as setting,
    json_agg(json_build_array(oid::bigint, name, signature) order by oid) filter (where relkind <> 'p') as parts,
    bool_and(may_select and not relrowsecurity) as may_read_parts,
    sum(pg_relation_size(oid))::bigint / current_setting('block_size')::int as pages
from members
having bool_and(is_plain and (may_select or not is_root)) and bool_or(relkind <> 'p')
    -- These keep a table's rows elsewhere: on other servers, or compressed.
    and not exists (select from pg_catalog.pg_extension where extname = 'citus')
    and (bool_and(is_root) or not exists (select from pg_catalog.pg_extension where extname = 'timescaledb'));

-- name: is_overloaded
-- Whether a user's code may stand behind an operator, a cast or one of these functions, on PostgreSQL's own types.
select exists (
    select from pg_catalog.pg_proc as p
    where p.oid >= 16384
        and (
            p.proname = any(%(functions)s) and pg_function_is_visible(p.oid)
            or p.oid in (select oprcode from pg_catalog.pg_operator where oid >= 16384 and pg_operator_is_visible(oid))
            or p.oid in (select castfunc from pg_catalog.pg_cast where casttarget < 16384)
        )
        and not (p.provolatile = 'i' and p.prolang in (
            select oid from pg_catalog.pg_language where lanname in ('c', 'internal')
        ))
        and not exists (
            select from pg_catalog.pg_type
            where oid = any(p.proargtypes) and oid >= 16384 and typtype not in ('d', 'e') and typcategory <> 'A'
        )
);
