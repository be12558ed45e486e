-- One row for each time that a person is to hear of a finding: once per episode, and again if it turns critical.
create table dqops.alert_outbox (
    finding_id bigint not null references dqops.ingestion_findings on delete cascade,
    severity dqops.severity not null,
    -- queued: to be sent now. held: critical and over the cap, so left for the next chain run.
    -- counted: over the cap, and the count was its alert.
    status text not null default 'queued' check (status in ('queued', 'held', 'sent', 'counted')),
    queued_at timestamptz not null default now(),
    delivered_at timestamptz,
    primary key (finding_id, severity)
);

create table dqops.alert_messages (
    id bigint generated always as identity primary key,
    sent_at timestamptz not null default now(),
    text text not null
);

-- The findings that a person has yet to hear of. `status` is NULL until one is queued.
create view dqops.pending_alerts as
select f.*, o.status
from dqops.open_findings as f
left join dqops.alert_outbox as o on o.finding_id = f.id and o.severity = f.severity
where f.severity > 'info' and f.alert <> 'never' and f.muted_until is null and f.acknowledged_at is null
    and not exists (
        select from dqops.alert_outbox as told
        where told.finding_id = f.id and told.severity >= f.severity and told.delivered_at is not null
    );
