-- name: alertable
-- With what each channel has had of it: told (at this severity or a worse one), queued or held. A finding that was
-- folded counts as told while its cause stands: until that is muted, or is resolved and the finding has been seen
-- again since, or a day has passed. `outlived` lists the channels for which that has ended.
select f.*, coalesce(d.deliveries, '{}') as deliveries, coalesce(d.outlived, '{}') as outlived
from dqops.alertable_findings as f
cross join lateral (
    select
        jsonb_object_agg(
            channel, case when delivered_at is null then status else 'told' end order by delivered_at nulls first
        ) filter (where not has_lapsed) as deliveries,
        bool_or(status = 'queued') as queued,
        array_agg(channel) filter (where has_lapsed or (cause_id is not null and delivered_at is null)) as outlived
    from dqops.alert_outbox as o
    cross join lateral (
        select o.status = 'folded' and not coalesce((
            select m.until is null and (c.resolved_at is null or c.resolved_at > greatest(f.last_seen_at, now() - interval '1 day'))
            from dqops.ingestion_findings as c
            left join dqops.mutes as m on (m.mode, m.input_hash) = (c.mode, c.input_hash) and m.until > now()
            where c.id = o.cause_id
        ), false) as has_lapsed
    ) as cause
    where o.finding_id = f.id and (o.severity = f.severity or (o.severity > f.severity and delivered_at is not null))
) as d
where not %(urgent)s or f.alert = 'now' or d.queued;

-- name: told
select o.finding_id, o.channel, max(o.severity) as severity
from dqops.alert_outbox as o join dqops.ingestion_findings as f on f.id = o.finding_id
where f.resolved_at is null and o.status in ('sent', 'folded')
group by 1, 2;

-- name: mark
-- A held finding is not queued again: it stays old, and waits for a chain run.
insert into dqops.alert_outbox as o (finding_id, severity, channel, status, delivered_at, cause_id)
select id, severity, %(channel)s, %(status)s, case when %(status)s in ('sent', 'counted', 'folded') then now() end, cause_id
from unnest(%(ids)s::bigint[], %(severities)s::dqops.severity[], %(causes)s::bigint[]) as marked (id, severity, cause_id)
on conflict (finding_id, severity, channel) do update
set status = excluded.status, delivered_at = excluded.delivered_at, cause_id = coalesce(excluded.cause_id, o.cause_id)
where excluded.status <> 'queued' or o.status = 'folded';

-- name: keep_message
insert into dqops.alert_messages (channel, text) values (%(channel)s, %(text)s);

-- name: messages
select text from dqops.alert_messages where sent_at >= %(since)s order by id;

-- name: pauses
select channel, until from dqops.alert_pauses where until > now();

-- name: pause
insert into dqops.alert_pauses values (%(channel)s, now() + make_interval(secs => %(seconds)s))
on conflict (channel) do update set until = excluded.until;
