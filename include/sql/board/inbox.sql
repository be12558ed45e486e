-- name: badge
-- Every page pays for it, so it stops at the limit.
select
    (select count(*) from (select from dqops.inbox limit %(limit)s) as first) as waiting,
    (select count(*) > 0 from (select from dqops.inbox where severity = 'critical' limit 1) as first) as is_critical;

-- name: kinds
select kind, count(*) from dqops.inbox group by kind;

-- name: list
-- The worst first. Then decisions before other problems, and then the most used.
with page as (
    select
        i.*, coalesce(a.hits_30d, 0) as hits_30d,
        case severity when 'critical' then 0 when 'warn' then 2 else 4 end + (i.kind = 'problem')::integer as rank
    from dqops.inbox as i left join dqops.audited_resources as a using (resource_id)
    where %(kind)s::text = '' or i.kind = %(kind)s
    order by rank, hits_30d desc, id desc, kind limit %(limit)s offset %(offset)s
)
select
    page.*, coalesce(f.owner, v.assignee) as owner, f.acknowledged_by, r.failed, r.errors,
    case when f.id is not null then jsonb_build_object('code', f.code, 'params', f.params) end as message,
    (select repair_class from dqops.repairs where page.kind = 'repair' and id = page.id) as repair_class,
    (
        select count(*) from dqops.suggestions as s join dqops.suggestions as first using (schema_name, table_name)
        where page.kind = 'suggestions' and first.id = page.id and s.status = 'pending'
    ) as rules
from page left join dqops.ingestion_findings as f on f.id = page.finding_id
left join dqops.contract_runs as r on page.kind = 'review' and r.id = page.id
left join dqops.contract_reviews as v on v.run = r.id
order by rank, hits_30d desc, page.id desc, kind;

-- name: last_run
select max((select max(finished_at) from dqops.stage_runs as r where r.stage = chain.stage)) as finished_at
from unnest(%(stages)s::text[]) as chain (stage);
