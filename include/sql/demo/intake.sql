-- name: sources
select live.resource_identity, live.version, v.row_count, state.outcome, probe.verdict
from dqops.live_tables as live
join dqops.raw_table_versions as v on v.id = live.version_id
join dqops.source_states as state on state.resource_identity = live.resource_identity
join dqops.canary_probes as probe on probe.resource_identity = live.resource_identity
where probe.portal = any(%(portals)s)
order by 1;
