-- name: store
with failed_attempt as (delete from dqops.quarantine_store where resource_id = %(table)s and batch = %(batch)s)
insert into dqops.quarantine_store (resource_id, batch, row_number, reasons, cells)
select %(table)s, %(batch)s, row_number, array_agg(distinct reason), max(cells)::json from {faults} group by row_number;

-- name: forget
delete from dqops.quarantine_store where resource_id = %(table)s;
