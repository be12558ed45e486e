-- name: decided
-- What people decided about each resource's renames, the earliest first.
select resource_id, status, recipe from dqops.repairs
where resource_id = any(%(ids)s) and repair_class = 'renamed_columns' and recipe is not null and decided_by is not null
    and status in ('applied', 'rejected', 'reverted')
order by changed_at, id;
