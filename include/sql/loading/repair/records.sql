-- name: save
insert into dqops.repairs as stored (
    resource_id, version_id, reference_version, repair_class, signature, tier, status, recipe, old_columns, new_columns,
    verification, reason, result_version_id, previous_live_id, decided_by
)
select
    resource_id, version_id, reference_version, repair_class, signature, tier, status, recipe, old_columns, new_columns,
    verification, reason, result_version_id, previous_live_id, decided_by
from jsonb_populate_record(null::dqops.repairs, %(repair)s)
on conflict (version_id) do update
set status = excluded.status, verification = excluded.verification, reason = excluded.reason,
    result_version_id = excluded.result_version_id, previous_live_id = excluded.previous_live_id,
    decided_by = excluded.decided_by, approved_by = null, changed_at = now()
returning id;

-- name: set_status
update dqops.repairs
set status = %(status)s, decided_by = %(user)s, approved_by = null, reason = %(reason)s, changed_at = now()
where id = %(id)s;

-- name: audit
insert into dqops.parse_repair_audit (
    repair_id, resource_id, run_id, actor, phase, operation, ok, dry_run, old_columns, new_columns, detail
)
select
    id, resource_id, %(run_id)s, %(user)s, case when tier = 'model' then 'llm_assisted' else repair_class end, %(operation)s,
    status <> 'refused', status in ('reported', 'proposed'), old_columns, new_columns,
    jsonb_strip_nulls(jsonb_build_object(
        'version_id', version_id, 'result_version_id', result_version_id, 'previous_live_id', previous_live_id,
        'reason', reason, 'before', verification -> 'before', 'after', verification -> 'after'
    ))
from dqops.repairs where id = %(id)s;

-- name: waiting
select r.id, r.resource_id, r.repair_class, r.status, r.version_id, v.version
from dqops.repairs as r join dqops.raw_table_versions as v on v.id = r.version_id
where r.status in ('reported', 'proposed') and (%(ids)s::text[] is null or r.resource_id = any(%(ids)s::text[]))
order by r.id desc;

-- name: list
select
    r.id, r.resource_id as resource, r.repair_class, r.signature, r.tier, r.status, v.version,
    r.reference_version, result.version as result_version, r.old_columns, r.new_columns, r.reason, r.verification,
    r.decided_by, r.changed_at
from dqops.repairs as r
join dqops.raw_table_versions as v on v.id = r.version_id
left join dqops.raw_table_versions as result on result.id = r.result_version_id
where r.id = coalesce(%(id)s::bigint, r.id) and r.status = coalesce(%(status)s::text, r.status)
order by r.id desc
limit %(limit)s offset %(offset)s;
