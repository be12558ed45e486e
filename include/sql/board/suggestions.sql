-- name: counts
select status, count(*) from dqops.suggestions group by status;

-- name: list
-- Within a table, a rule that some rows break comes first: those rows are probably the bugs.
-- A viewer neither sees nor searches the column names of a file: without a header, they are cells.
select
    id, schema_name, table_name, shown.columns, kind, rationale, rule, rows, holds, failing_rows, status,
    count(*) over () as total
from dqops.suggestions, lateral (select case when %(is_editor)s or schema_name <> 'raw' then columns end) as shown (columns)
where status = %(status)s
    and strpos(lower(concat(schema_name, '.', table_name, '.', array_to_string(shown.columns, ' '))), lower(trim(%(q)s))) > 0
order by schema_name, table_name, holds, id limit %(limit)s offset %(offset)s;
