-- name: readable
select has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select')
from pg_catalog.pg_class as c join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
where n.nspname = 'dqops' and c.relname = 'accepted_rules';

-- name: of_contract
select object_name, property_name, rule from dqops.accepted_rules where contract_id = %(contract)s
order by accepted_at, rule_id;

-- name: accept
insert into dqops.accepted_rules (contract_id, object_name, property_name, rule, accepted_by)
values (%(contract)s, %(object_name)s, %(property_name)s, %(rule)s, %(user)s)
on conflict (contract_id, object_name, rule_id) do update
set property_name = excluded.property_name, rule = excluded.rule, accepted_by = excluded.accepted_by, accepted_at = now();

-- name: withdraw
delete from dqops.accepted_rules where contract_id = %(contract)s and object_name = %(object)s and rule_id = %(id)s;
