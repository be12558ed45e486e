-- name: layouts
-- What it takes to measure each table, and the latest look that any published build had at it.
select
    t.schema_name, t.table_name, r.oid, r.has_children, clock_timestamp() as now,
    'dqops.mart_input_history'::regclass::oid::bigint as installation,
    has_schema_privilege(r.schema_oid, 'usage') and has_table_privilege(r.oid, 'select') and not row_security_active(r.oid)
        as is_readable,
    case
        when r.has_children then (select sum(pg_relation_size(p.oid))::bigint from dqops.partitions(r.oid) as p)
        else pg_relation_size(r.oid)
    end / current_setting('block_size')::integer as pages,
    v.loaded_at <> v.registered_at as has_stated_time,
    (
        select h.look from dqops.mart_input_history as h
        where (h.schema_name, h.table_name) = (t.schema_name, t.table_name) order by h.id desc limit 1
    ) as previous
from jsonb_to_recordset(%(tables)s) as t (schema_name text, table_name text, version_id bigint)
join {{relations}} as r on (r.schema_name, r.table_name) = (t.schema_name::name, t.table_name::name)
left join dqops.raw_table_versions as v on v.id = t.version_id;

-- name: columns
select
    oid, column_names as names,
    array(select name::text from {{columns}} as a where a.relation = r.oid and category in ('N', 'S')) as zero_columns
from {{relations}} as r where oid = any(%(tables)s::oid[]);
