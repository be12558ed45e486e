-- name: readable
select has_schema_privilege(schema_oid, 'usage') and has_table_privilege(oid, 'select')
from {{relations}} as r where schema_name = 'dqops' and table_name = 'accepted_rules';

-- name: all
-- A dry run may read a warehouse that is not upgraded yet, and has no column `exports`.
select schema_name, table_name, column_name, rule, coalesce(to_jsonb(r) -> 'exports', '[]') as exports
from dqops.accepted_rules as r order by accepted_at, rule_id;

-- name: accept
insert into dqops.accepted_rules (schema_name, table_name, column_name, rule, accepted_by)
values (%(schema)s, %(name)s, %(column)s, %(rule)s::json, %(user)s)
on conflict (schema_name, table_name, rule_id) do update
set column_name = excluded.column_name, rule = excluded.rule, accepted_by = excluded.accepted_by, accepted_at = now(),
    exports = '{}';

-- name: withdraw
delete from dqops.accepted_rules where schema_name = %(schema)s and table_name = %(name)s and rule_id = %(id)s;

-- name: note_export
update dqops.accepted_rules set exports = exports || %(export)s::text
where schema_name = %(schema)s and table_name = %(name)s and rule_id = %(id)s;

-- name: ran_unwritten
select o.contract_id from dqops.contract_objects as o join dqops.contract_runs as r on r.id = o.last_run
where o.contract_id = any(%(ids)s) and r.contract_version = %(unwritten)s;
