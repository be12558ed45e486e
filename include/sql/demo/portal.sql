-- name: live
select live.resource_identity, v.row_count, v.layout -> 'labels' as labels
from dqops.live_tables as live join dqops.raw_table_versions as v on v.id = live.version_id
where starts_with(live.resource_identity, %s)
order by live.resource_identity collate "C";
