-- name: reserved_words
select word from pg_catalog.pg_get_keywords() where catcode <> 'U';

-- name: possible_keys
-- A column may be a key if an index or the statistics say so, if it comes first, or if it has one of the names.
select n.nspname as schema, c.relname as table, a.attname as column, t.typname as base
from pg_catalog.pg_namespace n
join pg_catalog.pg_class c on c.relnamespace = n.oid
join pg_catalog.pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
join pg_catalog.pg_type t on t.oid = a.atttypid
cross join lateral (
    select
        exists (
            select from pg_catalog.pg_index i
            where i.indrelid = c.oid and i.indisunique and i.indnkeyatts = 1 and i.indkey[0] = a.attnum
        ) as indexed,
        (
            select max(s.n_distinct) from pg_catalog.pg_stats s
            where s.schemaname = n.nspname and s.tablename = c.relname and s.attname = a.attname
        ) as n_distinct
) as known
where n.nspname = %(schema)s
    and (c.relkind in ('r', 'p', 'm') and c.relispopulated and not c.relispartition or c.relkind = 'v' and n.nspname = 'mart')
    and t.typname in ('int2', 'int4', 'int8', 'text', 'varchar', 'bpchar', 'uuid')
    and has_column_privilege(c.oid, a.attnum, 'select')
    and (known.indexed or coalesce(known.n_distinct < -0.9, a.attnum = 1 or a.attname = any(%(names)s::name[])))
order by known.indexed desc, c.relpages, c.relname, a.attnum;

-- name: present
select distinct concat({key}) from {table} where {key} = any({values}::{type}[]);

-- name: span
select min({key}), max({key}) from {table};
