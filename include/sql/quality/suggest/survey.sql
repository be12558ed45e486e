-- name: reserved_words
select word from pg_catalog.pg_get_keywords() where catcode <> 'U';

-- name: possible_keys
-- The columns that neither their type nor their statistics rule out.
select
    r.table_name as table, a.name as column, a.base, (s.histogram_bounds::text)::text[] as known,
    unique_index.indexed or s.n_distinct is not null or a.position = 1 as is_likely
from {{relations}} as r
join {{columns}} as a on a.relation = r.oid
left join lateral (
    select n_distinct, histogram_bounds from pg_catalog.pg_stats
    where schemaname = r.schema_name and tablename = r.table_name and attname = a.name order by inherited desc limit 1
) as s on true
cross join lateral (
    select exists (
        select from pg_catalog.pg_index i
        where i.indrelid = r.oid and i.indisunique and i.indnkeyatts = 1 and i.indkey[0] = a.position
    ) as indexed
) as unique_index
where r.schema_name = %(schema)s
    and (r.kind in ('r', 'p', 'm') and r.is_populated and not r.is_partition or r.kind = 'v' and r.schema_name = 'mart')
    and a.base in ('int2', 'int4', 'int8', 'text', 'varchar', 'bpchar', 'uuid')
    and has_column_privilege(r.oid, a.position, 'select')
    and (unique_index.indexed or coalesce(s.n_distinct < -0.9, true))
order by unique_index.indexed desc, r.relpages, r.table_name, a.position;

-- name: present
select distinct concat({key}) from {table} where {key} = any({values}::{type}[]);

-- name: span
select min({key}), max({key}) from {table};

-- name: schema_tables
-- A schema of exactly this name comes before one that differs by case. A partition is a part of its parent.
select schema_name::text as schema, table_name::text as name from {{relations}} as r
where not is_partition and schema_name = (
    select nspname from pg_catalog.pg_namespace where lower(nspname::text) = lower(%(schema)s::text collate "C")
    order by nspname::text <> %(schema)s, nspname limit 1
)
order by table_name;
