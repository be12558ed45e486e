-- name: reserved_words
select word from pg_catalog.pg_get_keywords() where catcode <> 'U';

-- name: possible_keys
-- The columns that neither their type nor their statistics rule out.
select
    c.relname as table, a.attname as column, t.typname as base, (s.histogram_bounds::text)::text[] as known,
    declared.indexed or s.n_distinct is not null or a.attnum = 1 as is_likely
from pg_catalog.pg_namespace n
join pg_catalog.pg_class c on c.relnamespace = n.oid
join pg_catalog.pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
join pg_catalog.pg_type t on t.oid = a.atttypid
left join lateral (
    select n_distinct, histogram_bounds from pg_catalog.pg_stats
    where schemaname = n.nspname and tablename = c.relname and attname = a.attname order by inherited desc limit 1
) as s on true
cross join lateral (
    select exists (
        select from pg_catalog.pg_index i
        where i.indrelid = c.oid and i.indisunique and i.indnkeyatts = 1 and i.indkey[0] = a.attnum
    ) as indexed
) as declared
where n.nspname = %(schema)s
    and (c.relkind in ('r', 'p', 'm') and c.relispopulated and not c.relispartition or c.relkind = 'v' and n.nspname = 'mart')
    and t.typname in ('int2', 'int4', 'int8', 'text', 'varchar', 'bpchar', 'uuid')
    and has_column_privilege(c.oid, a.attnum, 'select')
    and (declared.indexed or coalesce(s.n_distinct < -0.9, true))
order by declared.indexed desc, c.relpages, c.relname, a.attnum;

-- name: present
select distinct concat({key}) from {table} where {key} = any({values}::{type}[]);

-- name: span
select min({key}), max({key}) from {table};
