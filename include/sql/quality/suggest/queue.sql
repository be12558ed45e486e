-- name: enqueue
-- An exported rule is suggested again only after it has left its contract.
insert into dqops.suggestions as s (
    run, schema_name, table_name, topic, columns, kind, source, template, rationale, rule, flags, rows, holds,
    failing_rows, samples
)
values (
    %(run)s, %(schema)s, %(table)s, %(topic)s, %(columns)s, %(kind)s, %(source)s, %(template)s, %(rationale)s,
    %(rule)s::json, %(flags)s::json, %(rows)s, %(holds)s, %(failing_rows)s, %(samples)s::json
)
on conflict (schema_name, table_name, topic) do update
set run = excluded.run, columns = excluded.columns, source = excluded.source, template = excluded.template,
    rationale = excluded.rationale, rule = excluded.rule, flags = excluded.flags, rows = excluded.rows,
    holds = excluded.holds, failing_rows = excluded.failing_rows, samples = excluded.samples, status = 'pending',
    edited_by = null, decided_by = null, decided_at = null, contract_id = null
where s.status = 'exported' or s.status = 'pending' and s.edited_by is null;

-- name: drop_stale
-- After a warning, the model may not have been heard in full.
delete from dqops.suggestions
where schema_name = %(schema)s and table_name = %(table)s and run < %(run)s and status = 'pending' and edited_by is null
    and (%(all)s or source <> 'model');

-- name: settled
select topic, kind, columns, status from dqops.suggestions
where schema_name = %(schema)s and table_name = %(table)s and status in ('accepted', 'rejected');

-- name: select
select
    id, run, schema_name as schema, table_name as table, topic, columns, kind, source, template, rationale, rule, flags,
    rows, holds, failing_rows, samples, status, edited_by, decided_by, decided_at, note, contract_id
from dqops.suggestions
where (%(ids)s::numeric[] is null or id = any(%(ids)s::numeric[]))
    and (%(status)s::text is null or status = %(status)s)
    and (%(table)s::text is null or (lower(schema_name), lower(table_name)) = (lower(%(schema)s), lower(%(table)s)))
order by schema_name, table_name, id;

-- name: update
update dqops.suggestions
set rule = %(rule)s::json, flags = %(flags)s::json, rows = %(rows)s, holds = %(holds)s, failing_rows = %(failing_rows)s,
    samples = %(samples)s::json, status = %(status)s, edited_by = %(edited_by)s, decided_by = %(decided_by)s,
    decided_at = %(decided_at)s, note = %(note)s, contract_id = %(contract_id)s
where id = %(id)s;

-- name: applied
select from dqops.suggestions where run = %(run)s and status in ('accepted', 'exported') limit 1;
