-- name: ran_until
select object_name, ran_until from dqops.contract_objects where contract_id = %(contract)s;

-- name: advance
update dqops.contract_objects as stored set ran_until = due.until
from unnest(%(objects)s::text[], %(ends)s::timestamptz[]) as due (object_name, until)
where stored.contract_id = %(contract)s and stored.object_name = due.object_name;

-- name: forget_others
-- A contract that the dispatcher never ran may live outside the project, so its absence says nothing.
delete from dqops.contract_objects
where contract_id <> all(%(contracts)s::text[])
    and contract_id in (select contract_id from dqops.contract_objects where ran_until is not null)
returning contract_id, object_name;
