-- One row for each time that a channel is to hear of a finding: once per episode, and again if it turns critical.
create table dqops.alert_outbox (
    finding_id bigint not null references dqops.ingestion_findings on delete cascade,
    severity dqops.severity not null,
    channel text not null,
    -- queued: to be sent now. held: critical and over the cap, so left for the next chain run.
    -- counted: over the cap, and the count was its alert.
    status text not null default 'queued' check (status in ('queued', 'held', 'sent', 'counted')),
    queued_at timestamptz not null default now(),
    delivered_at timestamptz,
    primary key (finding_id, severity, channel)
);

create table dqops.alert_messages (
    id bigint generated always as identity primary key,
    sent_at timestamptz not null default now(),
    channel text not null,
    text text not null
);

create view dqops.alertable_findings as
select * from dqops.open_findings
where severity > 'info' and alert <> 'never' and muted_until is null and acknowledged_at is null;

-- The findings that nobody has heard of yet. `status` is NULL until one is queued.
create view dqops.pending_alerts as
select f.*, (select max(status) from dqops.alert_outbox as o where o.finding_id = f.id and o.severity = f.severity) as status
from dqops.alertable_findings as f
where not exists (
    select from dqops.alert_outbox as told
    where told.finding_id = f.id and told.severity >= f.severity and told.delivered_at is not null
);
