-- name: upsert
with found as (
    select f.*, sha256(convert_to(jsonb_build_array(resource_id, "check", key)::text, 'utf8')) as input_hash
    from jsonb_to_recordset(%(found)s) as f (
        resource_id text, "check" text, key text, severity dqops.severity, message jsonb, cause text, owner text,
        alert text
    )
), outgrown_mutes as (
    delete from dqops.mutes as m using found
    where (m.mode, m.input_hash) = (%(mode)s, found.input_hash) and m.severity < found.severity
), outgrown_folds as (
    -- A cause stood for the faults that the finding had then. With another, the finding is due again.
    delete from dqops.alert_outbox as o using dqops.ingestion_findings as f join found using (input_hash)
    where o.finding_id = f.id and o.status = 'folded' and f.mode = %(mode)s and f.resolved_at is null
        and not dqops.faults_named(f.params) @> dqops.faults_named(found.message -> 'params')
)
insert into dqops.ingestion_findings as stored (
    resource_id, mode, detector, finding_key, input_hash, episode, severity, code, params, cause, owner, alert
)
select
    resource_id, %(mode)s, "check", key, input_hash,
    (
        select coalesce(max(past.episode), 0) + 1 from dqops.ingestion_findings as past
        where past.mode = %(mode)s and past.input_hash = found.input_hash
    ),
    severity, message ->> 'code', message -> 'params', coalesce(cause, resource_id),
    coalesce(owner, (select dbt.owner from dqops.dbt_relations as dbt where dbt.resource_id = found.resource_id)), alert
from found
on conflict (mode, input_hash) where resolved_at is null do update
set severity = excluded.severity, code = excluded.code, params = excluded.params, cause = excluded.cause,
    owner = excluded.owner, alert = excluded.alert, last_seen_at = now(),
    -- What was acknowledged was the milder problem.
    acknowledged_at = case when excluded.severity <= stored.severity then stored.acknowledged_at end,
    acknowledged_by = case when excluded.severity <= stored.severity then stored.acknowledged_by end
returning stored.xmax = 0 as opened;

-- name: resolve
update dqops.ingestion_findings set resolved_at = now() where id = any(%(ids)s) and resolved_at is null;

-- name: resources_with_findings
select resource_id from dqops.ingestion_findings where mode = %(mode)s and resolved_at is null
union
select resource_id from dqops.gaps where mode = %(mode)s
order by 1;

-- name: would_open
-- The positions of the findings that `upsert` would open or make worse, and whether a mute would keep each quiet.
select f.position - 1 as position, exists (
    select from dqops.mutes as m
    where (m.mode, m.input_hash) = (%(mode)s, found.input_hash) and m.until > now() and m.severity >= f.severity
) as is_muted
from rows from (jsonb_to_recordset(%(found)s) as (resource_id text, "check" text, key text, severity dqops.severity))
    with ordinality as f (resource_id, "check", key, severity, position)
cross join sha256(convert_to(jsonb_build_array(resource_id, "check", key)::text, 'utf8')) as found (input_hash)
where not exists (
    select from dqops.ingestion_findings as stored
    where (stored.mode, stored.input_hash) = (%(mode)s, found.input_hash) and stored.resolved_at is null
        and stored.severity >= f.severity
)
order by f.severity desc, f.position;

-- name: gone
-- The open findings whose check was evaluated, and did not find them.
select id, resource_id, detector from dqops.ingestion_findings as f
where mode = %(mode)s and resolved_at is null and resource_id = any(%(resources)s::text[])
    and (resource_id, detector, finding_key) not in (
        select * from jsonb_to_recordset(%(found)s) as seen (resource_id text, "check" text, key text)
    )
    and not exists (
        select from jsonb_to_recordset(%(unevaluated)s) as gap (resource_id text, "check" text, key text)
        where gap.resource_id = f.resource_id
            and coalesce(gap."check", f.detector) = f.detector
            and coalesce(gap.key, f.finding_key) = f.finding_key
    )
order by severity desc, id;
