-- name: pending
select * from dqops.pending_alerts where not %(urgent)s or status = 'queued' or (alert = 'now' and status is null);

-- name: mark
insert into dqops.alert_outbox (finding_id, severity, status, delivered_at)
select id, severity, %(status)s, case when %(status)s in ('sent', 'counted') then now() end
from unnest(%(ids)s::bigint[], %(severities)s::dqops.severity[]) as marked (id, severity)
on conflict (finding_id, severity) do update set status = excluded.status, delivered_at = excluded.delivered_at;

-- name: keep_message
insert into dqops.alert_messages (text) values (%(text)s);

-- name: messages
select text from dqops.alert_messages where sent_at >= %(since)s order by id;
