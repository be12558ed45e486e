-- name: columns
-- Of the pg_class row `c`. The other queries here hold it.
select coalesce(json_agg(
    json_build_array(a.attname, format_type(a.atttypid, a.atttypmod), t.typcategory) order by a.attnum
), '[]')
from pg_catalog.pg_attribute a
join pg_catalog.pg_type t on t.oid = a.atttypid
where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped

-- name: statistics
-- A parent's statistics cover its partitions or children; a partitioned table's rows are those of its leaves.
select
    n.nspname as schema, c.relname as name, size.rows,
    -- TRUNCATE forgets the row count, and leaves the statistics of the old rows. The rows of a table that was filled
    -- and analysed in one transaction are counted as changed after it.
    size.rows is null or (
        pg_stat_get_mod_since_analyze(c.oid) > 0.2 * greatest(c.reltuples, 0)
        and pg_stat_get_tuples_inserted(c.oid) + pg_stat_get_tuples_updated(c.oid) + pg_stat_get_tuples_deleted(c.oid)
            <> c.reltuples
    ) as stale,
    ({columns}) as columns,
    (
        select coalesce(json_agg(json_build_array(
            s.inherited, s.attname, s.null_frac, s.n_distinct,
            s.most_common_vals::text, s.most_common_freqs::text, s.histogram_bounds::text
        )), '[]')
        from pg_catalog.pg_stats s where s.schemaname = n.nspname and s.tablename = c.relname
    ) as statistics
from unnest(%(schemas)s::name[], %(tables)s::name[]) as wanted (schema_name, table_name)
join pg_catalog.pg_namespace n on n.nspname = wanted.schema_name
join pg_catalog.pg_class c on c.relnamespace = n.oid and c.relname = wanted.table_name
cross join lateral (
    select case
        when c.relkind = 'p' then (
            select sum(reltuples::bigint) from dqops.partitions(c.oid) where relkind <> 'p' having min(reltuples) >= 0
        )
        when c.relkind <> 'v' and c.reltuples >= 0 then c.reltuples::bigint
    end::bigint as rows
) size
where c.relkind in ('r', 'p', 'v', 'm', 'f');

-- name: relation
-- It also runs on a contract's other databases, which have no schema dqops.
-- `pages` is NULL for what TABLESAMPLE cannot read.
select
    ({columns}) as columns,
    case
        when c.relkind in ('r', 'm') then pg_relation_size(c.oid)
        when c.relkind = 'p' then (select sum(pg_relation_size(relid))::bigint from pg_partition_tree(c.oid))
    end / current_setting('block_size')::int as pages
from pg_catalog.pg_class c
join pg_catalog.pg_namespace n on n.oid = c.relnamespace
where n.nspname = %(schema)s and c.relname = %(table)s and c.relkind in ('r', 'p', 'v', 'm', 'f');

-- name: spread
-- Hashing the address spreads the sample over the table, wherever a scan happens to start.
(
    select ctid, * from {source} where hashtidextended(ctid, 0) & 2147483647 < {below}
    order by hashtidextended(ctid, 0) & 2147483647 limit {size}
) as spread order by ctid
