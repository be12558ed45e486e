-- Everything that waits for a person, once. `id` is of a hold, a repair, a contract's run or, for the rest, a finding.
-- A decision stays until it is made or muted. Any other finding leaves when someone acknowledges it.
create view dqops.inbox as
with repairs as (
    select r.id, r.resource_id, r.changed_at, f.id as finding_id, f.severity
    from dqops.repairs as r
    left join dqops.open_findings as f on (f.resource_id, f.mode, f.params ->> 'id') = (r.resource_id, 'repair', r.id::text)
    where r.status in ('reported', 'proposed') and f.muted_until is null
), reviews as (
    select v.run, v.findings, 'contract::' || r.contract_id as resource_id, r.finished_at, v.state
    from dqops.contract_reviews as v join dqops.contract_runs as r on r.id = v.run
    where v.run in (select last_run from dqops.contract_objects where in_review)
)
select 'hold' as kind, h.id, f.id as finding_id, h.resource_id, 'critical'::dqops.severity as severity, h.held_at as since
from dqops.holds as h
left join dqops.open_findings as f on (f.resource_id, f.mode) = (h.resource_id, 'hold')
where h.status = 'held' and f.muted_until is null
union all
-- A repair stands for the change, or the rejection, that it would undo.
select 'repair', id, finding_id, resource_id, greatest(severity, 'info', (
    select max(f.severity) from dqops.ingestion_findings as f
    where f.resource_id = repairs.resource_id and (f.mode = 'drift' or f.detector = 'load_rejected') and f.resolved_at is null
)), changed_at
from repairs
union all
-- A review stands for its failing checks, also once it is triaged.
select 'review', run, null, resource_id, greatest('warn', (
    select max(f.severity) from dqops.ingestion_findings as f where f.id = any(reviews.findings)
)), finished_at
from reviews where state in ('pending', 'needs_review')
union all
select 'suggestions', min(id), null, dqops.watch_resource(schema_name, table_name), 'info', null
from dqops.suggestions where status = 'pending' group by schema_name, table_name
union all
select
    case when detector in ('schema_drift', 'semantic_drift') then 'change' when detector = 'anomaly' then 'anomaly' else 'problem' end,
    id, id, resource_id, severity, first_seen_at
from dqops.ingestion_findings as f
where resolved_at is null and acknowledged_at is null and severity > 'info' and mode not in ('hold', 'repair')
    and not exists (select from dqops.mutes as m where (m.mode, m.input_hash) = (f.mode, f.input_hash) and m.until > now())
    and (mode <> 'drift' and detector <> 'load_rejected' or resource_id not in (select resource_id from repairs))
    and (mode <> 'contracts' or id not in (select unnest(findings) from reviews))
    and (detector <> 'contract_review' or resource_id not in (select resource_id from reviews));
