-- name: replaced_since_snapshot
-- pg_class is read in the snapshot, while pg_relation_filenode tells of the present.
-- A candidate is checked within the transaction that made it, which has no lasting snapshot.
select pg_catalog.current_setting('transaction_isolation') = 'repeatable read' and exists (
    select from pg_catalog.pg_locks as l left join pg_catalog.pg_class as c on c.oid = l.relation
    where l.pid = pg_catalog.pg_backend_pid() and l.locktype = 'relation'
        and (c.oid is null or c.relkind in ('r', 'm') and c.relfilenode not in (0, pg_catalog.pg_relation_filenode(c.oid)))
);
