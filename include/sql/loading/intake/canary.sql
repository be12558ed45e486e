-- name: last_headers
-- A repair stands for the load that it was made from. A held or rejected file counts only until the source goes back to
-- an earlier one.
select distinct on (v.resource_identity) v.resource_identity, loaded.layout
from dqops.raw_table_versions as v
left join dqops.source_states as state using (resource_identity)
cross join dqops.load_of(v) as loaded
where v.resource_identity = any(%(identities)s) and loaded.layout ? 'labels'
    and (v.status = 'accepted' or state.outcome in ('held', 'rejected'))
order by v.resource_identity, loaded.version desc;

-- name: deliveries
-- When each source last gave new bytes that were admitted, even if held. Loading the same bytes again is no delivery.
select wanted.identity, now() - coalesce(delivered.at, state.first_tried_at) as age
from unnest(%(identities)s::text[]) as wanted (identity)
left join dqops.source_states as state on state.resource_identity = wanted.identity
cross join lateral (
    select max(loaded_at) filter (where is_new) as at
    from (
        select loaded_at, coalesce(
            source_file_hash <> lag(source_file_hash) over (partition by resource_identity order by version), true
        ) as is_new
        from dqops.raw_table_versions
        where resource_identity = any(
            wanted.identity || array(select resource_identity from dqops.bundle_parts where bundle_id = wanted.identity)
        ) and status in ('accepted', 'held')
    ) as admitted
) as delivered;

-- name: earlier_failures
-- A retry of a run replaces that run's sighting, and does not add to it.
select portal, greatest(failures - (run_id is not distinct from %(run_id)s)::integer, 0) from dqops.canary_probes;

-- name: record
insert into dqops.canary_probes (portal, resource_identity, verdict, problem, failures, run_id)
select *, %(run_id)s from jsonb_to_recordset(%(probes)s)
    as probe (portal text, resource text, verdict text, problem jsonb, failures integer)
on conflict (portal) do update
set resource_identity = excluded.resource_identity, verdict = excluded.verdict, problem = excluded.problem,
    failures = excluded.failures, probed_at = now(), run_id = excluded.run_id;
