-- name: open
-- A change that was exonerated, or that cannot be attributed, is never here.
select
    v.id, v.resource_identity, v.version, v.schema_name, v.table_name, v.storage, v.layout -> 'labels' as labels,
    verdict.signature, verdict.reference_version, verdict.reference_revision,
    reference.layout -> 'spellings' as reference_spellings, reference.parse_settings as reference_settings,
    r.status as repair_status, r.repair_class, r.tier, r.recipe, r.approved_by,
    r.verification -> 'doubts' <> '[]' as doubted
from dqops.raw_table_versions as v
join dqops.schema_snapshots as s on s.version_id = v.id
left join dqops.drift_verdicts as verdict
    on (verdict.resource_id, verdict.version, verdict.revision) = (s.resource_id, s.version, s.revision)
left join dqops.raw_table_versions as reference
    on (reference.resource_identity, reference.version) = (v.resource_identity, verdict.reference_version)
left join dqops.repairs as r on r.version_id = v.id
where (%(ids)s::text[] is null or v.resource_identity = any(%(ids)s::text[]))
    and (%(rejected)s::boolean is null or (v.status = 'rejected') = %(rejected)s::boolean)
    and s.source <> 'gone' and s.accepted_by is null and (s.fault is null or s.fault = any(%(classes)s))
    and case
        when verdict.verdict is null then s.fault is not null
        else verdict.verdict = 'unexplained' and (verdict.breaking or verdict.signature = any(%(classes)s))
    end
    and not exists (
        select from dqops.raw_table_versions as later
        left join dqops.source_states as state using (resource_identity)
        where later.resource_identity = v.resource_identity and later.version > v.version and later.status <> 'reverted'
            -- Unless it never went live, and the source has taken it back.
            and (later.status = 'accepted' or (state.unchanged_at > later.registered_at) is not true)
    )
    -- Its repair would bring a retired resource back.
    and not exists (
        select from dqops.retired_resources where resource_identity = v.resource_identity and retired_at > v.registered_at
    )
    -- A repair of a repair would be verified against the same reference that the first already satisfied.
    and not exists (select from dqops.repairs where result_version_id = v.id)
    -- The source has gone back to the bytes that are live.
    and not (v.status <> 'accepted' and exists (
        select from dqops.source_states where resource_identity = v.resource_identity and unchanged_at > v.registered_at
    ))
order by v.resource_identity;

-- name: overruled
select from dqops.raw_table_versions as v
join dqops.repairs as r on r.resource_id = v.resource_identity and r.status in ('rejected', 'reverted')
join dqops.raw_table_versions as earlier on earlier.id = r.version_id
where v.id = %(id)s and earlier.source_file_hash = v.source_file_hash;

-- name: inherited
-- What a repaired version takes over from the version that it was made from.
select
    loaded_at, source_file_hash, parser_version, normalization_version, parse_settings, source_location, evidence_address,
    layout, row_count, doubts
from dqops.raw_table_versions where id = %(id)s;

-- name: live_id
select version_id from dqops.live_versions where resource_identity = %(resource)s;
