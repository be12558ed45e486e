-- What each mart's served build read. It is the part of `dqops.lineage` that holds and drift follow.
create view dqops.mart_lineage as
select
    coalesce(
        dqops.mart_resource(s.upstream_mart), v.resource_identity, dqops.watch_resource(s.schema_name, s.table_name)
    ) as source,
    s.mart_id, s.schema_name, s.table_name
from dqops.mart_sources as s
left join dqops.raw_table_versions as v on v.id = s.version_id;

-- The marts that are built from each of these resources, at any distance.
create function dqops.marts_after(resources text[]) returns table (resource_id text, mart_id text)
language sql stable as $$
    with recursive reads (resource_id, mart_id) as (
        select source, mart_id from dqops.mart_lineage where source in (select unnest(resources))
        union
        select reads.resource_id, s.mart_id from reads join dqops.mart_sources as s on s.upstream_mart = reads.mart_id
    )
    select * from reads
$$;
