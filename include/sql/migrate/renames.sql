-- name: earlier_writers
-- If this migration has never run: the others that have written to its target.
select distinct substr(job, length('migration:') + 1) from dqops.ledger_attempts
where starts_with(job, 'migration:') and target_table = %(table)s
    and not exists (select from dqops.ledger_attempts where job = 'migration:' || %(name)s)
order by 1;
