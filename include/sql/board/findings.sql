-- name: list
-- The search leaves a message's parameters out: they can quote cells, which a viewer could then guess at.
with matched as materialized (
    select f.id, f.severity, coalesce(a.hits_30d, 0) as hits_30d, m.until as muted_until
    from dqops.ingestion_findings as f
    left join dqops.audited_resources as a using (resource_id)
    left join dqops.mutes as m on (m.mode, m.input_hash) = (f.mode, f.input_hash) and m.until > now()
    where (%(state)s in ('all', 'muted') or (f.resolved_at is not null) = (%(state)s = 'resolved'))
        and case %(state)s::text
            when 'open' then m.until is null
            when 'attention' then m.until is null and f.acknowledged_at is null and f.severity > 'info'
            when 'acknowledged' then f.acknowledged_at is not null
            when 'muted' then m.until is not null and not exists ( -- a mute outlasts its finding, and is listed once
                select from dqops.ingestion_findings as later
                where (later.mode, later.input_hash) = (f.mode, f.input_hash) and later.episode > f.episode
            )
            else true
        end
        and (%(severity)s::text = '' or f.severity::text = %(severity)s)
        and (%(mode)s::text = '' or f.mode = %(mode)s)
        and (%(resource)s::text = '' or f.resource_id = %(resource)s)
        and (%(q)s::text = '' or strpos(
            lower(concat_ws(' ', f.resource_id, f.detector, nullif(f.cause, f.resource_id), f.owner)), lower(trim(%(q)s))
        ) > 0)
), page as (
    -- A late page sorts everything, and integers sort faster than an enum.
    select * from matched order by case severity when 'critical' then 0 when 'warn' then 1 else 2 end, hits_30d desc, id desc
    limit %(limit)s offset %(offset)s
)
select
    f.id, f.resource_id, f.detector, f.severity, f.owner, f.first_seen_at, f.resolved_at, f.acknowledged_by,
    jsonb_build_object('code', f.code, 'params', f.params) as message, page.hits_30d, page.muted_until,
    (select count(*) from matched) as total
from page join dqops.ingestion_findings as f using (id)
order by page.severity desc, page.hits_30d desc, id desc;

-- name: modes
-- One index probe for each mode.
with recursive modes (mode) as (
    select min(mode) from dqops.ingestion_findings
    union all
    select (select min(f.mode) from dqops.ingestion_findings as f where f.mode > modes.mode) from modes where mode is not null
)
select mode from modes where mode is not null;

-- name: one
select
    f.*, jsonb_build_object('code', f.code, 'params', f.params) as message, coalesce(a.hits_30d, 0) as hits_30d,
    m.until as muted_until, m.reason as mute_reason, m.muted_by,
    (
        select id from dqops.ingestion_findings as later
        where (later.mode, later.input_hash) = (f.mode, f.input_hash) and later.resolved_at is null and later.id <> f.id
    ) as came_back_as,
    exists (select from dqops.pending_alerts as p where p.id = f.id) as alert_pending,
    array(
        select jsonb_build_object('channel', channel, 'status', status) from dqops.alert_outbox
        where finding_id = f.id order by queued_at
    ) as deliveries
from dqops.ingestion_findings as f
left join dqops.audited_resources as a using (resource_id)
left join dqops.mutes as m on (m.mode, m.input_hash) = (f.mode, f.input_hash) and m.until > now()
where f.id = %(id)s;

-- name: history
with episodes as (
    select e.* from dqops.ingestion_findings as f join dqops.ingestion_findings as e using (mode, input_hash)
    where f.id = %(id)s order by e.episode desc limit 50
)
select first_seen_at as at, case when episode = 1 then 'opened' else 'reopened' end as event, null as who, null as note
from episodes
union all
select resolved_at, 'resolved', null, null from episodes where resolved_at is not null
union all
select o.delivered_at, o.status, o.channel, null
from episodes join dqops.alert_outbox as o on o.finding_id = episodes.id where o.delivered_at is not null
union all
select d.decided_at, d.action, d.decided_by, d.detail ->> 'reason'
from episodes join dqops.decisions as d on d.subject = 'finding::' || episodes.id
order by at desc limit 50;

-- name: upstream
-- The open findings of the finding's cause and, for a mart, of everything that it is built from.
with recursive marts (mart_id) as (
    select dqops.name_of('mart', %(resource)s) where starts_with(%(resource)s, 'mart::')
    union
    select s.upstream_mart from marts join dqops.mart_sources as s using (mart_id) where s.upstream_mart is not null
), resources (resource_id) as (
    select cause from dqops.ingestion_findings where id = %(id)s
    union
    select source from marts join dqops.mart_lineage using (mart_id)
), worst as (
    select f.id from resources join dqops.ingestion_findings as f using (resource_id)
    where f.resolved_at is null and f.resource_id <> %(resource)s
    order by f.severity desc, f.id limit %(limit)s
)
select id, resource_id, severity, jsonb_build_object('code', code, 'params', params) as message
from worst join dqops.ingestion_findings using (id) order by severity desc, id;

-- name: marts_affected
with recursive tables (schema_name, table_name) as (
    select schema_name, table_name from dqops.raw_table_versions where resource_identity = %(resource)s
    union
    select split_part(relation, '.', 1), substr(relation, strpos(relation, '.') + 1)
    from dqops.name_of('watch', %(resource)s) as relation where starts_with(%(resource)s, 'watch::')
    union
    select c.schema_name, c.table_name
    from dqops.contract_objects as o join dqops.check_results as c on (c.run, c.object_name) = (o.last_run, o.object_name)
    where %(resource)s in ('contract::' || o.contract_id, 'contract::' || o.contract_id || '::' || o.object_name)
), marts (mart_id) as (
    select mart_id from tables join dqops.mart_sources using (schema_name, table_name)
    union
    select mart_id from dqops.mart_sources where upstream_mart = dqops.name_of('mart', %(resource)s)
    union
    select s.mart_id from marts join dqops.mart_sources as s on s.upstream_mart = marts.mart_id
)
select mart_id, coalesce(a.hits_30d, 0) as hits_30d, count(*) over () as total
from marts left join dqops.audited_resources as a on a.resource_id = dqops.mart_resource(mart_id)
order by 2 desc, 1 limit %(limit)s offset %(offset)s;
