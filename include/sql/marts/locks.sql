-- name: readers
-- Who holds a lock on the mart, and who has a snapshot, which may be too old to see a new table's rows.
-- dqops takes a new snapshot for each statement, and autovacuum has no user.
select array(
    select l.virtualtransaction from pg_catalog.pg_locks as l
    join pg_catalog.pg_stat_activity as a using (pid)
    where l.relation in (select pg_catalog.to_regclass(unnest(%(relations)s::text[])))
        and l.pid <> pg_backend_pid() and a.datname = current_database() and a.usesysid is not null
    union
    select l.virtualtransaction || '@' || a.backend_xmin from pg_catalog.pg_locks as l
    join pg_catalog.pg_stat_activity as a using (pid)
    where l.locktype = 'virtualxid' and a.backend_xmin is not null and a.application_name <> 'dqops'
        and l.pid <> pg_backend_pid() and a.datname = current_database() and a.usesysid is not null
);

-- name: keeps_someone_waiting
select exists (
    select from pg_catalog.pg_locks
    where not granted and locktype = 'relation' and waitstart < clock_timestamp() - make_interval(secs => %(seconds)s)
        and %(pid)s = any(pg_catalog.pg_blocking_pids(pid))
);
