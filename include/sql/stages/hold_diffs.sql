-- name: versions
select v.schema_name, v.table_name, v.contract, live.schema_name as live_schema, live.table_name as live_table
from dqops.raw_table_versions as v left join dqops.live_tables as live using (resource_identity)
where v.id = %(id)s;

-- name: business_key
select array(select jsonb_array_elements_text(expectations -> 'business_key')) as key
from dqops.mart_definitions where mart_id = %(mart)s;
