-- name: latest
select last.resource_id, version, revision, version_id, fault, stamp from unnest(%(ids)s::text[]) as wanted (resource_id)
cross join lateral (
    select * from dqops.schema_snapshots as s
    where s.resource_id = wanted.resource_id order by version desc, revision desc limit 1
) as last;

-- name: references
-- The latest earlier snapshot with a healthy header. A version that marts are waiting to see repaired is not one,
-- or the next load would make its change the norm.
select reference.*
from jsonb_to_recordset(%(wanted)s) as wanted (resource_id text, version integer, version_id bigint)
cross join lateral (
    select * from dqops.schema_snapshots as s
    where s.resource_id = wanted.resource_id and s.source <> 'gone'
        and (wanted.version_id is null or (s.version_id is not null and s.version < wanted.version))
        and (s.accepted_by is not null or (s.fault is null and not exists (
            select from dqops.repairs as r
            join dqops.drift_verdicts as v on (v.resource_id, v.version, v.revision) = (s.resource_id, s.version, 0)
            where r.version_id = s.version_id and r.verification is not null and v.marts <> '{}'
                and r.status not in ('rejected', 'reverted')
        )))
    order by s.version desc, s.revision desc limit 1
) as reference;

-- name: one
select * from dqops.schema_snapshots where (resource_id, version, revision) = (%(resource)s, %(version)s, %(revision)s);

-- name: store_snapshots
insert into dqops.schema_snapshots as stored (
    resource_id, version, revision, version_id, storage, stamp, provenance, fault, notes, source, profile
)
select resource_id, version, revision, version_id, storage, stamp, provenance, fault, notes, source, profile
from rows from (
    jsonb_to_recordset(%(rows)s) as (
        resource_id text, version integer, revision integer, version_id bigint, storage text, stamp text,
        provenance jsonb, fault text, notes integer, source text
    ),
    unnest(%(profiles)b::text[]::json[])
) as new (resource_id, version, revision, version_id, storage, stamp, provenance, fault, notes, source, profile)
on conflict (resource_id, version, revision) do update
set stamp = excluded.stamp, notes = excluded.notes, source = excluded.source, profile = excluded.profile
where stored.source = 'none' and stored.storage = excluded.storage;

-- name: store_verdicts
insert into dqops.drift_verdicts (
    resource_id, version, revision, reference_version, reference_revision, verdict, gate, abstained, signature,
    breaking, changes, reason, marts
)
select
    resource_id, version, revision, reference_version, reference_revision, verdict, gate, abstained, signature,
    breaking, changes, reason, marts
from jsonb_populate_recordset(null::dqops.drift_verdicts, %(rows)s)
on conflict (resource_id, version, revision) do update
set reference_version = excluded.reference_version, reference_revision = excluded.reference_revision,
    verdict = excluded.verdict, gate = excluded.gate, abstained = excluded.abstained, signature = excluded.signature,
    breaking = excluded.breaking, changes = excluded.changes, reason = excluded.reason, marts = excluded.marts;

-- name: restamp
update dqops.schema_snapshots as s set stamp = new.stamp
from jsonb_to_recordset(%(rows)s) as new (resource_id text, version integer, revision integer, stamp text)
where (s.resource_id, s.version, s.revision) = (new.resource_id, new.version, new.revision)
    and s.stamp is distinct from new.stamp;

-- name: downstream
with recursive reads (resource_id, mart_id) as (
    select v.resource_identity, s.mart_id
    from dqops.raw_table_versions as v join dqops.mart_sources as s on s.version_id = v.id
    where v.resource_identity = any(%(ids)s)
    union
    select dqops.watch_resource(schema_name, table_name), mart_id from dqops.mart_sources
    where signature is not null and dqops.watch_resource(schema_name, table_name) = any(%(ids)s)
    union
    select reads.resource_id, s.mart_id from reads join dqops.mart_sources as s on s.upstream_mart = reads.mart_id
)
select resource_id, array_agg(mart_id order by mart_id) as marts from reads group by resource_id;

-- name: breaking
-- Not those of a watched table that has since been dropped, or is no longer watched.
select
    v.resource_id, v.verdict, v.gate, v.signature, v.changes, v.reason, v.marts,
    v.fault is not null and v.version_id is not null as is_rejected
from dqops.latest_verdicts as v
join dqops.schema_snapshots as s using (resource_id, version, revision)
where v.resource_id = any(%(ids)s) and v.breaking and v.accepted_by is null
    and (dqops.name_of('watch', v.resource_id) is null or exists (
        select from {{watched}} as w
        where (w.schema_name, w.table_name) = ((s.profile ->> 'schema')::name, (s.profile ->> 'table')::name)
    ));

-- name: accept
update dqops.schema_snapshots set accepted_by = %(user)s
where (resource_id, version, revision) = (%(resource)s, %(version)s, %(revision)s);

-- name: verdicts
select
    v.resource_id as resource, v.version, v.reference_version, v.classified_at, v.verdict, v.gate, v.abstained,
    v.signature, array(select distinct change ->> 'kind' from jsonb_array_elements(v.changes) as change) as classes,
    v.breaking, v.reason, v.marts, routed.lane, s.accepted_by
from dqops.drift_verdicts as v
join dqops.schema_snapshots as s using (resource_id, version, revision)
left join dqops.change_signatures as routed using (signature)
where case
    when %(resource)s::text is null then (v.resource_id, v.version, v.revision) in (
        select resource_id, version, revision from dqops.latest_verdicts
    )
    else v.resource_id = %(resource)s
end
order by v.resource_id, v.version desc, v.revision desc;

-- name: since_last_run
select resource_id, verdict, gate, abstained, signature from dqops.drift_verdicts
where resource_id = any(%(ids)s)
    and classified_at > (select coalesce(max(finished_at), '-infinity') from dqops.stage_runs where stage = 'drift');
