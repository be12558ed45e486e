-- name: list
-- Those that wait for a person come first.
with page as (
    select id, status in ('reported', 'proposed') as waits, changed_at, count(*) over () as total from dqops.repairs
    where case %(show)s::text
        when 'waiting' then status in ('reported', 'proposed') when 'applied' then status = 'applied' else true
    end
    order by waits desc, changed_at desc, id desc limit %(limit)s offset %(offset)s
)
select
    id, r.resource_id, r.repair_class, r.status, r.reason, r.decided_by, r.changed_at, page.total,
    (r.verification ->> 'before')::float as before, (r.verification ->> 'after')::float as after
from page join dqops.repairs as r using (id)
order by page.waits desc, page.changed_at desc, id desc;

-- name: one
select
    r.*, broken.version, result.version as result_version,
    cardinality(s.resources) as recurs_in, s.lane, v.verdict, v.gate, v.abstained, v.reason as verdict_reason, v.marts
from dqops.repairs as r
join dqops.raw_table_versions as broken on broken.id = r.version_id
left join dqops.raw_table_versions as result on result.id = r.result_version_id
left join dqops.change_signatures as s on s.signature = r.signature
left join lateral (
    select * from dqops.drift_verdicts where (resource_id, version) = (r.resource_id, broken.version)
    order by revision desc limit 1
) as v on true
where r.id = %(id)s;

-- name: history
select happened_at, operation, actor from dqops.parse_repair_audit where repair_id = %(id)s order by id desc limit 50;
