-- name: resources
select dqops.mart_resource(mart_id) as resource_id from dqops.mart_definitions
union
select resource_id from {{watched}} as w
union
select resource_id from dqops.audited_resources
union
select resource_id from dqops.gaps where mode = 'mart_audit'
union
select resource_id from dqops.ingestion_findings where mode = 'mart_audit' and resolved_at is null;

-- name: record
with forgotten as (
    delete from dqops.audited_resources where resource_id = any(%(gone)s::text[])
)
insert into dqops.audited_resources (resource_id, hits_30d)
select * from unnest(%(resources)s::text[], %(hits)s::bigint[])
on conflict (resource_id) do update set hits_30d = excluded.hits_30d, audited_at = now();
