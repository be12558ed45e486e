-- name: last_served
select wanted.resource_id, (
    select (look ->> 'at')::timestamptz from dqops.mart_input_history as h
    where (h.mart_id, h.resource_id) = (%(mart)s, wanted.resource_id) order by id desc limit 1
) as at
from unnest(%(resources)s::text[]) as wanted (resource_id);

-- name: history
select resource_id, look, overruled from dqops.mart_input_history
where mart_id = %(mart)s and resource_id = any(%(resources)s) order by id;

-- name: vouched
-- The versions that passed the checks of a load, or that a person published.
select v.id, v.registered_at, v.row_count, overruled from dqops.raw_table_versions as v
cross join lateral (select exists (
    select from dqops.holds as h where (h.resource_id, h.candidate_id, h.status) = (v.resource_identity, v.id, 'published')
)) as hold (overruled)
where v.id = any(%(versions)s) and (v.owned or overruled);

-- name: accepted
select distinct on (resource_id) resource_id, taken_at, profile from dqops.schema_snapshots
where resource_id = any(%(resources)s) and accepted_by is not null and source <> 'gone'
order by resource_id, version desc, revision desc;

-- name: before_history
-- What else is known of the tables that the served build read: drift's last right snapshot by then, and the registry's rows.
select known.resource_id, coalesce(right_one.taken_at, m.last_refreshed_at) as at, right_one.profile, v.row_count
from dqops.mart_sources as s
join dqops.mart_definitions as m using (mart_id)
left join dqops.raw_table_versions as v on v.id = s.version_id
cross join lateral (select coalesce(v.resource_identity, dqops.watch_resource(s.schema_name, s.table_name))) as known (resource_id)
left join lateral (
    select j.taken_at, p.profile from dqops.judged_snapshots as j
    join dqops.schema_snapshots as p using (resource_id, version, revision)
    where j.resource_id = known.resource_id and j.is_right
        and (j.taken_at <= m.last_refreshed_at or j.version_id = v.id or starts_with(j.stamp, s.signature))
    order by j.version desc, j.revision desc limit 1
) as right_one on true
where s.mart_id = %(mart)s and known.resource_id = any(%(resources)s);

-- name: lost
select s.resource_identity, s.schema_name, s.table_name from dqops.mart_source_states as s
where s.mart_id = %(mart)s and s.state = 'lost' and s.version_id is not null
order by 1;

-- name: may_repeat
-- The versions of one stack that came from one file, are one table or begin alike, unless a person has restored one of
-- them since.
with version as (
    select v.*, d.decided_at as restored_at from dqops.raw_table_versions as v
    left join dqops.resource_decisions as d on (d.resource_identity, d.action) = (v.resource_identity, 'restore')
    where v.id = any(%(versions)s)
), alike as (
    select unnest(array_agg(id)) as id
    from version, lateral (values (source_file_hash), (schema_name || '.' || table_name), (outline ->> 'likeness')) as sign (key)
    where key is not null
    group by key having count(*) > 1 and (max(restored_at) > max(registered_at)) is not true
)
select resource_identity, schema_name, table_name, id from version where id in (select id from alike) order by id;

-- name: in_any_format
-- A value without what formats write differently: case, the decimal mark, zeros after it, and midnight.
regexp_replace(
    translate(lower({column}::text collate "C"), ',', '.'), '[.]0+$|([.][0-9]*[1-9])0+$|[ t]00:00:00(?:[.]0+)?$', '\1'
)

-- name: decisions
-- What people have decided that bears on these resources.
select concat(
    (
        select string_agg(concat_ws('/', resource_id, version, revision), ',' order by resource_id, version, revision)
        from dqops.schema_snapshots where resource_id = any(%(resources)s) and accepted_by is not null
    ),
    (select max(id) from dqops.repairs where resource_id = any(%(resources)s) and status in ('reported', 'proposed')), '/',
    (select max(id) from dqops.decisions where subject = any(%(resources)s)),
    (select extract(epoch from max(decided_at)) from dqops.resource_decisions),
    (select md5(string_agg(rule::text, ',' order by schema_name, table_name, rule_id)) from dqops.accepted_rules)
);

-- name: passed_under
select checked_under ->> 'rules' from dqops.mart_attempts as a
where mart_id = %(mart)s
    and not exists (select from dqops.holds where resource_id = dqops.mart_resource(a.mart_id) and status = 'held');

-- name: record_check
insert into dqops.mart_attempts (mart_id, checked_under) values (%(mart)s, %(under)s)
on conflict (mart_id) do update set checked_under = excluded.checked_under;
