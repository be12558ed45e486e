-- name: added
select
    c.relname::text as name, i.indisunique as is_unique, pg_catalog.pg_get_constraintdef(k.oid) as constraint,
    -- What follows the table's name: USING btree (…) WHERE …
    substr(whole, strpos(whole, head) + length(head)) as definition
from pg_catalog.pg_index as i
join pg_catalog.pg_class as c on c.oid = i.indexrelid
left join pg_catalog.pg_constraint as k on k.conindid = c.oid and k.conrelid = i.indrelid and k.contype <> 'f'
cross join pg_catalog.pg_get_indexdef(c.oid) as whole
cross join format('%%I ON %%s ', c.relname, i.indrelid::regclass) as head
where i.indrelid = pg_catalog.to_regclass(%(table)s) and i.indisvalid and not starts_with(c.relname, %(own)s);
