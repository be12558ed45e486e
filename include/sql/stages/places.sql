-- name: findings
select f.id, f.resource_id, f.detector, f.finding_key, f.code, f.params, dbt.file as dbt_file
from dqops.ingestion_findings as f
left join dqops.dbt_relations as dbt using (resource_id)
where f.id = any(%(ids)s);

-- name: relation_sql
select coalesce(
    (select compiled_sql from dqops.dbt_relations where resource_id = %(resource)s),
    (
        select dqops.view_definition(oid) from {{relations}} as r
        where kind in ('v', 'm') and dqops.watch_resource(schema_name, table_name) = %(resource)s
    )
);

-- name: check_sql
select (
    select r.query
    from dqops.contract_objects as o
    join dqops.check_results as r on (r.run, r.object_name) = (o.last_run, o.object_name)
    where 'contract::' || o.contract_id || '::' || o.object_name = %(resource)s and r.check_id = %(check)s
        and r.status <> 'pass'
    order by r.position limit 1
);
