-- name: known_versions
-- What a new file may repeat: the load that is live, as it is or repaired, and the latest load. Not one whose table is gone,
-- or whose hold has ended.
select loaded.*
from dqops.raw_table_versions as v
left join dqops.live_tables as live using (resource_identity)
cross join dqops.load_of(v) as loaded
where v.resource_identity = %(identity)s
    and v.version in (live.version, (
        select max(version) from dqops.raw_table_versions
        where resource_identity = %(identity)s and source_file_hash is not null and status <> 'reverted'
    ))
    and pg_catalog.to_regclass(quote_ident(v.schema_name) || '.' || quote_ident(v.table_name)) is not null
    and (v.status <> 'held' or exists (
        select from dqops.holds where resource_id = v.resource_identity and candidate_id = v.id and status = 'held'
    ))
order by v.version is not distinct from live.version desc;

-- name: held_version
select v.* from dqops.holds as h join dqops.raw_table_versions as v on v.id = h.candidate_id
where h.resource_id = %(identity)s and h.status = 'held';

-- name: live_version
select v.* from dqops.live_versions as live join dqops.raw_table_versions as v on v.id = live.version_id
where live.resource_identity = %(identity)s
    and pg_catalog.to_regclass(quote_ident(v.schema_name) || '.' || quote_ident(v.table_name)) is not null;

-- name: confirm
-- Drift then knows that this code, too, gives the version's table, and that of its repair.
with confirmed as (
    update dqops.raw_table_versions set confirmed_by = %(code)s where id = %(id)s returning resource_identity, version
)
update dqops.schema_snapshots as s set provenance = s.provenance || %(code)s
from confirmed join dqops.raw_table_versions as v using (resource_identity)
where s.version_id = v.id and confirmed.version in (v.version, (v.layout ->> 'repair_of')::integer);

-- name: set_contract
update dqops.raw_table_versions set contract = %(contract)s where id = %(id)s;

-- name: states
select resource_identity, outcome, recipe, problem, our_fault, failures from dqops.source_states
where resource_identity = any(%(identities)s);

-- name: start
insert into dqops.source_states as state (resource_identity, outcome)
select identity, 'running' from unnest(%(identities)s::text[]) as identity order by identity
on conflict (resource_identity) do update
set outcome = 'running',
    failures = state.failures + (state.outcome = 'running' and state.failed_run is distinct from %(run_id)s)::integer,
    failed_run = case when state.outcome = 'running' then %(run_id)s else state.failed_run end;

-- name: finish
update dqops.source_states
set outcome = %(outcome)s, recipe = %(recipe)s, problem = %(problem)s, our_fault = %(our_fault)s, tried_at = now(),
    unchanged_at = case when %(outcome)s = 'unchanged' then now() when %(outcome)s = 'failed' then unchanged_at end,
    failures = case
        when %(outcome)s = 'failed' then failures + (failed_run is distinct from %(run_id)s)::integer else 0
    end,
    failed_run = case when %(outcome)s = 'failed' then %(run_id)s end
where resource_identity = %(identity)s;

-- name: finish_unchanged
-- What another run has finished meanwhile is newer, and stays. Rows are locked in the order in which `start` locks them.
with waiting as (
    select resource_identity, given.recipe
    from unnest(%(identities)s::text[], %(recipes)s::text[]) as given (resource_identity, recipe)
    join dqops.source_states as state using (resource_identity)
    where state.outcome = 'running'
    order by resource_identity
    for update of state
)
update dqops.source_states as state
set outcome = 'unchanged', recipe = waiting.recipe, problem = null, our_fault = false, tried_at = now(),
    unchanged_at = now(), failures = 0, failed_run = null
from waiting where state.resource_identity = waiting.resource_identity;

-- name: rejected
-- Latest versions that were refused, unless the source has since gone back to the bytes that are live.
select v.resource_identity, v.version, v.rejection, live.version as live_version
from dqops.raw_table_versions as v
left join dqops.live_tables as live using (resource_identity)
left join dqops.source_states as state using (resource_identity)
where v.status = 'rejected' and v.version > coalesce(live.version, 0)
    and not exists (
        select from dqops.raw_table_versions as later
        where later.resource_identity = v.resource_identity and later.version > v.version
            and later.status in ('rejected', 'held')
    )
    and not coalesce(state.unchanged_at > v.registered_at, false);

-- name: doubtful
-- The live versions that have doubts, and the past week's: a notice of changed code lasts that long, whatever comes after.
select
    v.resource_identity, v.doubts, live.version_id is not null as is_live,
    -- A notice is left behind when its version never went live and the source has moved on, or when new settings answer it.
    v.registered_at > now() - interval '7 days'
        and not coalesce(v.status <> 'accepted' and state.unchanged_at > v.registered_at, false)
        and not exists (
            select from dqops.raw_table_versions as later
            where later.resource_identity = v.resource_identity and later.version > v.version
                and later.layout ->> 'repair_of' is null
                and (v.status <> 'accepted' or later.parse_settings <> v.parse_settings)
        ) as is_recent
from dqops.raw_table_versions as v
left join dqops.source_states as state using (resource_identity)
left join dqops.live_versions as live on live.version_id = v.id
where v.doubts <> '[]' and (live.version_id is not null or v.registered_at > now() - interval '7 days')
order by v.version;

-- name: evidence
select * from dqops.raw_table_versions
where resource_identity = %(identity)s and version = coalesce(%(version)s, version) and evidence_address is not null
order by version desc
limit 1;
