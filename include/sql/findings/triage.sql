-- name: open
select * from dqops.open_findings
where %(muted)s or muted_until is null
order by hits_30d desc, max(severity) over (partition by resource_id) desc, resource_id, severity desc, id;

-- name: one
select * from dqops.ingestion_findings where id = %(id)s;

-- name: covered
-- The finding and, if it is a contract's review notice, the failing checks that it stands for today.
select id from dqops.ingestion_findings where id = %(id)s
union
select f.id from dqops.open_findings as notice
join dqops.open_findings as f on (f.mode, f.cause) = (notice.mode, notice.resource_id) and f.alert <> 'never'
where notice.id = %(id)s and notice.detector = 'contract_review';

-- name: mute
insert into dqops.mutes (mode, input_hash, reason, until, muted_by, severity)
select mode, input_hash, %(reason)s, %(until)s, %(user)s, severity
from dqops.ingestion_findings where id = any(%(ids)s)
on conflict (mode, input_hash) do update
set reason = excluded.reason, until = excluded.until, muted_by = excluded.muted_by, severity = excluded.severity;

-- name: unmute
delete from dqops.mutes as m using dqops.ingestion_findings as f
where f.id = any(%(ids)s) and (m.mode, m.input_hash) = (f.mode, f.input_hash);

-- name: acknowledge
update dqops.ingestion_findings set acknowledged_at = now(), acknowledged_by = %(user)s where id = any(%(ids)s);

-- name: unacknowledge
update dqops.ingestion_findings set acknowledged_at = null, acknowledged_by = null where id = any(%(ids)s);
