-- name: sightings
-- Changes that do harm. Two different tables, which is what G0 and G2 found, are no change at all.
select resource_id, signature from dqops.drift_verdicts
where signature is not null and classified_at > now() - make_interval(days => %(days)s)
    and (breaking or signature = any(%(classes)s)) and coalesce(gate, '') not in ('G0', 'G2');

-- name: broken_from_the_start
select s.* from dqops.schema_snapshots as s
left join dqops.drift_verdicts as v using (resource_id, version, revision)
where s.fault = any(%(classes)s) and s.source <> 'gone' and v.verdict is null
    and s.taken_at > now() - make_interval(days => %(days)s);

-- name: forget
delete from dqops.change_signatures;

-- name: store
insert into dqops.change_signatures (signature, occurrences, resources, lane)
select signature, occurrences, resources, lane from jsonb_populate_recordset(null::dqops.change_signatures, %(rows)s);
