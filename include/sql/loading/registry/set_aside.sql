-- name: repeat_faults
-- The version's reasons, except wrong types, which reading the file has just found anew.
insert into {faults} (row_number, reason)
select row_number, reason from dqops.quarantine_store, unnest(reasons) as reason
where resource_id = %(resource)s and batch = %(batch)s and reason not like 'type:%%';

-- name: has_same_rows
select not exists (
    select from ({stored}) as was full join {aside} as now using (row_number)
    where (was.reasons, was.cells::jsonb) is distinct from (now.reasons, now.cells::jsonb)
);

-- name: update
update dqops.raw_table_versions set quarantine = quarantine || %(changes)s where id = %(id)s;
