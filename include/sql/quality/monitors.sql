-- name: summaries
select resource_id, revision, stamp, mark, review_at, findings
from dqops.monitors where resource_id = any(%(resources)s::text[]);

-- name: monitor
select * from dqops.monitors where resource_id = %(resource)s;

-- name: buckets
select bucket, row_count, readings, bands, oddities, details from dqops.metrics
where resource_id = %(resource)s and bucket >= coalesce(%(since)s::timestamp, '-infinity') order by bucket;

-- name: save_monitor
insert into dqops.monitors
    (resource_id, revision, schema_name, table_name, stamp, mark, review_at, needed_from, findings, state)
values (
    %(resource)s, %(revision)s + 1, %(schema)s, %(table)s, %(stamp)s, %(mark)s, %(review_at)s, %(needed_from)s,
    %(findings)s, %(state)s
)
on conflict (resource_id) do update
set (revision, stamp, mark, review_at, needed_from, findings, state) = (
    excluded.revision, excluded.stamp, excluded.mark, excluded.review_at, excluded.needed_from, excluded.findings,
    excluded.state
);

-- name: save_buckets
insert into dqops.metrics (resource_id, observed_at, bucket, row_count, readings, bands, oddities, details)
select %(resource)s, %(at)s, * from jsonb_to_recordset(%(buckets)s)
    as b (bucket timestamp, row_count bigint, readings jsonb, bands jsonb, oddities jsonb, details jsonb)
on conflict (resource_id, bucket) where bucket is not null do update
set (observed_at, row_count, readings, bands, oddities, details)
    = (excluded.observed_at, excluded.row_count, excluded.readings, excluded.bands, excluded.oddities, excluded.details);

-- name: forget_buckets
delete from dqops.metrics where resource_id = %(resource)s and bucket < coalesce(%(before)s::timestamp, 'infinity');

-- name: decided
select from dqops.decisions where subject = %(resource)s and action = %(action)s and detail ->> 'version' = %(version)s;

-- name: resolve
update dqops.ingestion_findings set resolved_at = now()
where resource_id = %(resource)s and detector = %(check)s and finding_key = %(key)s and resolved_at is null;
