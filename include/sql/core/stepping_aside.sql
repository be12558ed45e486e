-- name: cancel
select pg_catalog.pg_cancel_backend(pid) from pg_catalog.pg_stat_activity
where application_name = %(application_name)s and usename = current_user and datname = current_database() and pid in (
    select unnest(pg_catalog.pg_blocking_pids(pid)) from pg_catalog.pg_locks where not granted and locktype = 'relation'
);
