-- name: prunable
with version as (
    select
        v.*, row_number() over (partition by resource_identity order by version desc) as age,
        max(version) filter (where status <> 'reverted') over (partition by resource_identity) as latest
    from dqops.raw_table_versions as v
    where %(resource)s::text is null or resource_identity = %(resource)s
)
select v.id, v.resource_identity, v.schema_name, v.table_name
from version as v
join {{relations}} as c on (c.schema_name, c.table_name) = (v.schema_name::name, v.table_name::name)
-- The oid shows that it is still the table that dqops made, and not another of the same name.
where v.owned and c.oid::text = split_part(v.storage, '/', 1) and v.age > %(keep)s and v.version <> v.latest
    -- Until drift has found a later version right, this one may be the last that is.
    and (v.status <> 'accepted' or exists (
        select from dqops.judged_snapshots as later
        where later.resource_id = v.resource_identity and later.version > v.version and later.is_right
    ))
    and not exists (select from dqops.live_tables as live where (live.schema_name, live.table_name) = (v.schema_name, v.table_name))
    and not exists (
        select from dqops.raw_table_versions as other
        where (other.schema_name, other.table_name) = (v.schema_name, v.table_name) and other.id <> v.id
    )
    and not exists (select from dqops.mart_sources where version_id = v.id)
    and not exists (
        select from dqops.latest_verdicts as verdict
        where verdict.resource_id = v.resource_identity and verdict.reference_version = v.version and verdict.breaking
    )
    and not exists (
        select from dqops.repairs as r left join dqops.raw_table_versions as result on result.id = r.result_version_id
        where r.resource_id = v.resource_identity and v.id in (r.version_id, r.previous_live_id)
            and (r.status in ('reported', 'proposed') or (r.status = 'applied' and (
                result.version = v.latest or result.id in (select version_id from dqops.live_versions)
            )))
    )
order by v.id;

-- name: forget_storage
update dqops.raw_table_versions set storage = null where id = %(id)s;
