-- name: newest
select
    (select coalesce(max(id), 0) from dqops.raw_table_versions) as version_id,
    (select coalesce(max(id), 0) from dqops.mart_build_history) as build_id;

-- name: loads
select schema_name, table_name, row_count, source_location from dqops.raw_table_versions
where id > %(version_id)s and status = 'accepted'
    and case when owned then 'load' else 'register' end = any(%(work)s::text[])
    and (%(resources)s::text[] is null or resource_identity = any(%(resources)s::text[]) or resource_identity in (
        select resource_identity from dqops.bundle_parts where bundle_id = any(%(resources)s::text[])
    ))
order by id;

-- name: builds
-- A mart that another reads is named by its view, as it is when it is written.
select
    m.mart_id, m.last_row_count as row_count,
    array(
        select array[case when upstream_mart is null then schema_name else 'mart' end, table_name]
        from dqops.mart_sources as s where s.mart_id = m.mart_id order by 1
    ) as sources
from dqops.mart_definitions as m
where m.mart_id in (select mart_id from dqops.mart_build_history where id > %(build_id)s and status = 'built')
    and (%(resources)s::text[] is null or dqops.mart_resource(m.mart_id) = any(%(resources)s::text[]))
order by 1;
