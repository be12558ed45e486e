-- name: open
select * from dqops.open_findings
where %(muted)s or muted_until is null
order by hits_30d desc, max(severity) over (partition by resource_id) desc, resource_id, severity desc, id;

-- name: one
select resource_id from dqops.ingestion_findings where id = %(id)s;

-- name: mute
insert into dqops.mutes (mode, input_hash, reason, until, muted_by)
select mode, input_hash, %(reason)s, %(until)s, %(user)s from dqops.ingestion_findings where id = %(id)s
on conflict (mode, input_hash) do update
set reason = excluded.reason, until = excluded.until, muted_by = excluded.muted_by;

-- name: unmute
delete from dqops.mutes as m using dqops.ingestion_findings as f
where f.id = %(id)s and (m.mode, m.input_hash) = (f.mode, f.input_hash);

-- name: acknowledge
update dqops.ingestion_findings set acknowledged_at = now(), acknowledged_by = %(user)s where id = %(id)s;
