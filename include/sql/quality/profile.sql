-- name: columns
-- Of the relation `r`. The other queries here hold it.
select coalesce(json_agg(json_build_array(name, declared, category) order by position), '[]')
from {{columns}} as a where a.relation = r.oid

-- name: statistics
-- A parent's statistics cover its partitions or children.
select
    r.schema_name as schema, r.table_name as name, r.estimated_rows as rows,
    -- TRUNCATE forgets the row count, and leaves the statistics of the old rows. The rows of a table that was filled
    -- and analysed in one transaction are counted as changed after it.
    r.estimated_rows is null or (
        pg_stat_get_mod_since_analyze(r.oid) > 0.2 * greatest(r.reltuples, 0)
        and pg_stat_get_tuples_inserted(r.oid) + pg_stat_get_tuples_updated(r.oid) + pg_stat_get_tuples_deleted(r.oid)
            <> r.reltuples
    ) as stale,
    ({columns}) as columns,
    (
        select coalesce(json_agg(json_build_array(
            s.inherited, s.attname, s.null_frac, s.n_distinct,
            s.most_common_vals::text, s.most_common_freqs::text, s.histogram_bounds::text
        )), '[]')
        from pg_catalog.pg_stats s where s.schemaname = r.schema_name and s.tablename = r.table_name
    ) as statistics
from unnest(%(schemas)s::name[], %(tables)s::name[]) as wanted (schema_name, table_name)
join {{relations}} as r using (schema_name, table_name);

-- name: relation
-- It also runs on a contract's other databases, which have no schema dqops.
-- `pages` is NULL for what TABLESAMPLE cannot read.
select
    ({columns}) as columns,
    case
        when r.kind in ('r', 'm') then pg_relation_size(r.oid)
        when r.kind = 'p' then (select sum(pg_relation_size(relid))::bigint from pg_partition_tree(r.oid))
    end / current_setting('block_size')::int as pages
from {{relations}} as r where (schema_name, table_name) = (%(schema)s::name, %(table)s::name);

-- name: spread
-- Hashing the address spreads the sample over the table, wherever a scan happens to start.
(
    select ctid, * from {source} where hashtidextended(ctid, 0) & 2147483647 < {below}
    order by hashtidextended(ctid, 0) & 2147483647 limit {size}
) as spread order by ctid

-- name: small_table
-- A table's rows as text, or NULL if it is not small. Whole rows are read, because the server takes longer to plan an
-- expression for each column than to read such a table.
(
    select case
        when count(*) <= {rows} and coalesce(max(length(line)), 0) <= {characters} then coalesce(json_agg(line), '[]')
    end
    from (select concat(stored.*) as line from {table} as stored limit {rows} + 1) as first
)
