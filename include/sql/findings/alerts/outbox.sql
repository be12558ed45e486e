-- name: alertable
-- With what each channel has had of it: told (at this severity or a worse one), queued or held.
select f.*, coalesce(d.deliveries, '{}') as deliveries
from dqops.alertable_findings as f
cross join lateral (
    select
        jsonb_object_agg(
            channel, case when delivered_at is null then status else 'told' end order by delivered_at nulls first
        ) as deliveries,
        bool_or(status = 'queued') as queued
    from dqops.alert_outbox as o
    where o.finding_id = f.id and (o.severity = f.severity or (o.severity > f.severity and delivered_at is not null))
) as d
where not %(urgent)s or f.alert = 'now' or d.queued;

-- name: mark
-- A held finding is not queued again: it stays old, and waits for a chain run.
insert into dqops.alert_outbox as o (finding_id, severity, channel, status, delivered_at)
select id, severity, %(channel)s, %(status)s, case when %(status)s in ('sent', 'counted') then now() end
from unnest(%(ids)s::bigint[], %(severities)s::dqops.severity[]) as marked (id, severity)
on conflict (finding_id, severity, channel) do update set status = excluded.status, delivered_at = excluded.delivered_at
where excluded.status <> 'queued';

-- name: keep_message
insert into dqops.alert_messages (channel, text) values (%(channel)s, %(text)s);

-- name: messages
select text from dqops.alert_messages where sent_at >= %(since)s order by id;

-- name: pauses
select channel, until from dqops.alert_pauses where until > now();

-- name: pause
insert into dqops.alert_pauses values (%(channel)s, now() + make_interval(secs => %(seconds)s))
on conflict (channel) do update set until = excluded.until;
