-- name: recall
select object_name, written, is_past from dqops.contract_failed_intervals where contract_id = %(contract)s
order by keeps_open = '[]', written[2]::timestamptz desc;

-- name: forget
delete from dqops.contract_failed_intervals as f
using jsonb_to_recordset(%(looks)s) as look (object_name text, written text[])
where f.contract_id = %(contract)s and f.object_name = look.object_name
    and (look.written is null or f.keeps_open = '[]' or f.written::timestamptz[] = look.written::timestamptz[]);

-- name: mark_past
update dqops.contract_failed_intervals as f set is_past = true
from jsonb_to_recordset(%(looks)s) as look (object_name text, written timestamptz[])
where f.contract_id = %(contract)s and f.object_name = look.object_name and not f.is_past
    and f.written[2]::timestamptz < look.written[2];

-- name: add
insert into dqops.contract_failed_intervals (contract_id, object_name, written, is_past, keeps_open)
select %(contract)s, *
from jsonb_to_recordset(%(failures)s) as failure (object_name text, written text[], is_past boolean, keeps_open jsonb);

-- name: kept_open
select distinct object_name, finding ->> 0 as detector, finding ->> 1 as finding_key
from dqops.contract_failed_intervals, jsonb_array_elements(keeps_open) as finding
where contract_id = %(contract)s and object_name = any(%(objects)s::text[]);

-- name: forget_approved
delete from dqops.contract_failed_intervals as f
using dqops.contract_objects as o join dqops.contract_reviews as v on v.run = o.last_run
where f.contract_id = %(contract)s and (o.contract_id, o.object_name) = (f.contract_id, f.object_name)
    and v.state = 'approved';
