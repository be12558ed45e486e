-- name: counts
select status, count(*) from dqops.suggestions group by status;

-- name: list
-- Within a table, a rule that some rows break comes first: those rows are probably the bugs.
select
    id, schema_name, table_name, columns, kind, source, template, rationale, rule, rows, holds, failing_rows, status,
    decided_by, decided_at, count(*) over () as total
from dqops.suggestions
where status = %(status)s
    and strpos(lower(concat(schema_name, '.', table_name, '.', array_to_string(columns, ' '))), lower(trim(%(q)s))) > 0
order by schema_name, table_name, holds, id limit %(limit)s offset %(offset)s;
