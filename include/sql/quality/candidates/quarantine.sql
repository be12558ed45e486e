-- name: count
select
    (select count(*) from {rows}) as rows,
    (
        select coalesce(json_object_agg(reason, n), '{{}}')
        from (select reason, count(*) as n from {rows}, unnest(reasons) as reason group by 1) as counted
    ) as reasons;

-- name: keep
insert into dqops.quarantine_store (resource_id, batch, row_number, reasons, cells)
select %(resource)s, %(batch)s, row_number, reasons, cells from {rows};

-- name: stored
select row_number, reasons, cells from dqops.quarantine_store where resource_id = %(resource)s and batch = %(batch)s

-- name: forget_unused
delete from dqops.quarantine_store
where resource_id = %(resource)s
    and batch not in (select quarantine ->> 'batch' from dqops.quarantines where resource_id = %(resource)s);

-- name: list
select * from dqops.quarantines
where (%(resource)s::text is null or resource_id = %(resource)s) and (quarantine ->> 'rows')::bigint > 0
order by resource_id, version desc;

-- name: to_report
-- The sources, or the one resource, that serve data from which rows were set aside, or that still have the finding.
with served as (
    select resource_id, quarantine from dqops.quarantines where role = 'served' and (quarantine ->> 'rows')::bigint > 0
), reported as (
    select resource_id from dqops.ingestion_findings where mode = %(mode)s and resolved_at is null
)
select resource_id, quarantine from served full join reported using (resource_id)
where resource_id = %(resource)s or (%(resource)s::text is null and resource_id not like 'mart::%%');

-- name: page
select row_number, reasons, cells, count(*) over () as total from dqops.quarantine_store
where resource_id = %(resource)s and batch = %(batch)s and (%(reason)s::text is null or %(reason)s = any(reasons))
order by row_number, cells::text
limit %(limit)s offset %(offset)s;

-- name: renames
select distinct renamed.key, renamed.value
from dqops.raw_table_versions, jsonb_each_text(layout -> 'renames') as renamed where resource_identity = %(resource)s;
