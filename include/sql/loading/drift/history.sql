-- name: latest
select last.resource_id, version, revision, version_id, fault, stamp from unnest(%(ids)s::text[]) as wanted (resource_id)
cross join lateral (
    select * from dqops.schema_snapshots as s
    where s.resource_id = wanted.resource_id order by version desc, revision desc limit 1
) as last;

-- name: references
-- The latest earlier snapshot that was right. A revision has the provenance of the version that it revises. It stands
-- for a registered version only if it was accepted, or changed nothing: any other may be that version, seen early.
select
    s.resource_id, s.version, s.revision, s.storage, s.stamp, s.fault, s.notes, s.profile,
    coalesce(first.version_id, s.version_id) as version_id, coalesce(first.provenance, s.provenance) as provenance
from jsonb_to_recordset(%(wanted)s) as wanted (resource_id text, version integer, version_id bigint)
cross join lateral (
    select resource_id, version, revision from dqops.judged_snapshots as j
    where j.resource_id = wanted.resource_id and j.is_right and (
        wanted.version_id is null
        or j.version < wanted.version and (j.version_id is not null or j.accepted_by is not null or j.verdict = 'no_change')
    )
    order by j.version desc, j.revision desc limit 1
) as reference
join dqops.schema_snapshots as s
    on (s.resource_id, s.version, s.revision) = (reference.resource_id, reference.version, reference.revision)
left join dqops.schema_snapshots as first
    on s.revision > 0 and dqops.name_of('watch', s.resource_id) is null -- a dbt model's revision has its own code
    and (first.resource_id, first.version, first.revision) = (s.resource_id, s.version, 0);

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
set stamp = excluded.stamp, notes = excluded.notes, source = excluded.source, profile = excluded.profile,
    accepted_by = case when excluded.source = 'none' then stored.accepted_by end -- nobody has seen these values
where stored.source = 'none' and stored.storage = excluded.storage;

-- name: store_verdicts
insert into dqops.drift_verdicts (
    resource_id, version, revision, reference_version, reference_revision, verdict, gate, abstained, signature,
    breaking, changes, reason, marts, is_reported
)
select
    resource_id, version, revision, reference_version, reference_revision, verdict, gate, abstained, signature,
    breaking, changes, reason, marts, false
from jsonb_populate_recordset(null::dqops.drift_verdicts, %(rows)s)
on conflict (resource_id, version, revision) do update
set reference_version = excluded.reference_version, reference_revision = excluded.reference_revision,
    verdict = excluded.verdict, gate = excluded.gate, abstained = excluded.abstained, signature = excluded.signature,
    breaking = excluded.breaking, changes = excluded.changes, reason = excluded.reason, marts = excluded.marts,
    is_reported = false;

-- name: restamp
update dqops.schema_snapshots as s set stamp = new.stamp
from jsonb_to_recordset(%(rows)s) as new (resource_id text, version integer, revision integer, stamp text)
where (s.resource_id, s.version, s.revision) = (new.resource_id, new.version, new.revision)
    and s.stamp is distinct from new.stamp;

-- name: downstream
select resource_id, array_agg(mart_id order by mart_id) as marts from dqops.marts_after(%(ids)s::text[]) group by resource_id;

-- name: breaking
-- The open changes, but not of a watched table that has since been dropped, or is no longer watched. And the latest
-- version, if our own change got it rejected and the source has not since been read as what is live.
-- The ids are joined, because with `= any` the planner searches an index for all of them once for each verdict.
select c.resource_id, c.version, c.revision, c.verdict, c.signature, c.changes, c.reason, c.marts, false as is_rejected
from dqops.open_changes as c
join dqops.schema_snapshots as s using (resource_id, version, revision)
where c.resource_id in (select unnest(%(ids)s::text[])) and (dqops.name_of('watch', c.resource_id) is null or exists (
    select from {{watched}} as w
    where (w.schema_name, w.table_name) = ((s.profile ->> 'schema')::name, (s.profile ->> 'table')::name)
))
union all
select j.resource_id, j.version, j.revision, j.verdict, j.signature, j.changes, j.reason, j.marts, true
from dqops.judged_snapshots as j
join dqops.raw_table_versions as v on v.id = j.version_id
where j.resource_id in (select unnest(%(ids)s::text[])) and j.breaking and j.status = 'rejected' and j.gate in ('G1', 'G3')
    and j.changes @> '[{"code": "header_broken"}]'
    and not exists (
        select from dqops.raw_table_versions as later
        where later.resource_identity = j.resource_id and later.version > j.version and later.status <> 'reverted'
    )
    and not exists (
        select from dqops.source_states where resource_identity = j.resource_id and unchanged_at > v.registered_at
    );

-- name: unstored
-- Verdicts that a dry run does not store, in the shape of `breaking`.
select resource_id, version, revision, verdict, signature, changes, reason, marts, false as is_rejected
from jsonb_populate_recordset(null::dqops.drift_verdicts, %(rows)s);

-- name: mark_reported
update dqops.drift_verdicts set is_reported = true where resource_id = any(%(ids)s) and not is_reported;

-- name: seen
select
    j.version, j.revision, j.changes, j.reason, j.status, j.accepted_by, j.is_reported is true as is_reported,
    (j.version, j.revision) in (select version, revision from dqops.open_changes where resource_id = %(resource)s) as is_open
from dqops.judged_snapshots as j
where j.resource_id = %(resource)s and j.source <> 'gone'
order by j.version desc, j.revision desc;

-- name: published
select j.version, j.changes, h.id as hold_id
from dqops.holds as h
join dqops.judged_snapshots as j on (j.resource_id, j.version_id) = (h.resource_id, h.candidate_id)
where h.resource_id = any(%(ids)s) and h.status = 'published' and j.needs_accept and j.accepted_by is null;

-- name: accept
-- A later version that is held was compared with the old reference. Without its snapshot, it is judged again.
with outdated as (
    delete from dqops.schema_snapshots as s using dqops.raw_table_versions as v
    where v.id = s.version_id and s.resource_id = %(resource)s and s.version > %(version)s and v.status = 'held'
)
update dqops.schema_snapshots set accepted_by = %(user)s
where (resource_id, version, revision) = (%(resource)s, %(version)s, %(revision)s);

-- name: withdrawable
-- Publishing a hold accepts what it showed, and would do so again.
select from dqops.schema_snapshots as s
where (resource_id, version, revision) = (%(resource)s, %(version)s, %(revision)s) and accepted_by is not null
    and not exists (
        select from dqops.schema_snapshots as later
        where later.resource_id = s.resource_id and (later.version, later.revision) > (s.version, s.revision)
    )
    and not exists (
        select from dqops.holds where (resource_id, candidate_id, status) = (s.resource_id, s.version_id, 'published')
    );

-- name: verdicts
select
    v.resource_id as resource, v.version, v.revision, v.reference_version, v.classified_at, v.verdict, v.gate, v.abstained,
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

-- name: advised_casts
-- The columns that the audit found to be numbers served as text. It may have seen the cast before drift does.
select resource_id, array_agg(finding_key) from dqops.ingestion_findings
where resource_id in (select unnest(%(ids)s::text[])) and detector = 'mart_amount_column_is_text'
group by resource_id;
