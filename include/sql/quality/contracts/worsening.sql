-- name: end_outgrown
with outgrown as (
    select f.id
    from jsonb_to_recordset(%(sizes)s) as seen (resource_id text, key text, size double precision)
    join dqops.ingestion_findings as f
        on (f.resource_id, f.detector, f.finding_key) = (seen.resource_id, %(check)s, seen.key)
    join dqops.contract_failures as known on known.finding_id = f.id
    where f.resolved_at is null and seen.size > known.least_size and seen.size / %(factor)s >= known.least_size
    union all
    select f.id
    from jsonb_to_recordset(%(unevaluated)s) as seen (resource_id text, "check" text, message jsonb)
    join dqops.ingestion_findings as f on (f.resource_id, f.detector) = (seen.resource_id, seen."check")
    where f.resolved_at is null and not f.params -> 'checks' @> (seen.message #> '{params,checks}')
), ended as (
    update dqops.ingestion_findings set resolved_at = now() where id in (table outgrown) returning mode, input_hash
)
delete from dqops.mutes where (mode, input_hash) in (table ended);

-- name: keep_least
insert into dqops.contract_failures as known (finding_id, least_size)
select f.id, seen.size
from jsonb_to_recordset(%(sizes)s) as seen (resource_id text, key text, size double precision)
join dqops.ingestion_findings as f
    on (f.resource_id, f.detector, f.finding_key) = (seen.resource_id, %(check)s, seen.key)
where f.resolved_at is null
on conflict (finding_id) do update set least_size = excluded.least_size where excluded.least_size < known.least_size;
