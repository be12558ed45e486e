-- name: ran_until
select contract_id, object_name, ran_until from dqops.contract_objects where contract_id = any(%(contracts)s::text[]);

-- name: advance
update dqops.contract_objects as stored set ran_until = due.until
from unnest(%(objects)s::text[], %(ends)s::timestamptz[]) as due (object_name, until)
where stored.contract_id = %(contract)s and stored.object_name = due.object_name;

-- name: removed
-- Any other contract may live outside the project, so its absence says nothing.
select distinct o.contract_id from dqops.contract_objects as o join dqops.contract_runs as r on r.id = o.last_run
where o.contract_id <> all(%(contracts)s::text[])
    and (o.in_project or o.ran_until is not null or r.contract_version = %(unwritten)s);
