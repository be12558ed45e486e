-- `findings` are the episodes that a review is about. A triage holds for as long as they last.
alter table dqops.contract_reviews
    add column findings bigint[] not null default '{}',
    drop constraint contract_reviews_state_check,
    add constraint contract_reviews_state_check
        check (state in ('pending', 'acknowledged', 'approved', 'needs_review', 'denied', 'closed'));
create index on dqops.contract_reviews using gin (findings);

-- The mildest that a failing check has been in this episode. Much worse than that is a new episode.
create table dqops.contract_failures (
    finding_id bigint primary key references dqops.ingestion_findings on delete cascade,
    least_size double precision not null
);

-- The dispatcher has seen the contract in the project, so its absence there means that it was removed.
alter table dqops.contract_objects add column in_project boolean not null default false;

-- The intervals in which a check has failed, and not passed since.
create table dqops.contract_failed_intervals (
    contract_id text not null,
    object_name text not null,
    check_id text not null,
    written text[] not null,  -- the start and the end, as texts: a row filter needs the times' offsets
    status text not null,
    keeps_open boolean not null,  -- only this interval can resolve it
    is_approved boolean not null default false,  -- kept only while runs look at the same interval
    first_run bigint not null,  -- the runs that showed it
    last_run bigint not null,
    primary key (contract_id, object_name, check_id, written),
    foreign key (contract_id, object_name) references dqops.contract_objects on delete cascade initially deferred
);

-- The exports that copied the rule. A contract that names one of them has taken the rule over.
alter table dqops.accepted_rules add column exports text[] not null default '{}';

update dqops.contract_reviews as v set findings = array(
    select f.id from dqops.open_findings as f
    where f.mode = 'contracts' and f.first_seen_at <= r.finished_at and f.cause = 'contract::' || r.contract_id
        and (f.resource_id = f.cause or f.resource_id in (select f.cause || '::' || unnest(r.objects)))
)
from dqops.contract_runs as r
where r.id = v.run and r.contract_id in (select contract_id from dqops.contract_objects where in_review);

insert into dqops.contract_failures
select id, (params #>> '{reason,params,rows}')::double precision + 1 from dqops.open_findings
where detector = 'contract_check' and params #>> '{reason,params,rows}' is not null;

-- Failing checks are now alerted one by one. Those that failed when their contract's notice went out were told with it.
insert into dqops.alert_outbox (finding_id, severity, channel, status, queued_at, delivered_at)
select f.id, f.severity, o.channel, o.status, o.queued_at, o.delivered_at
from dqops.open_findings as notice
join dqops.alert_outbox as o on o.finding_id = notice.id
join dqops.open_findings as f on (f.mode, f.cause) = (notice.mode, notice.resource_id) and f.id <> notice.id
where notice.detector = 'contract_review' and f.first_seen_at <= o.delivered_at
on conflict do nothing;

insert into dqops.mutes (mode, input_hash, reason, until, muted_by)
select f.mode, f.input_hash, m.reason, m.until, m.muted_by
from dqops.open_findings as notice
join dqops.mutes as m using (mode, input_hash)
join dqops.open_findings as f on (f.mode, f.cause) = (notice.mode, notice.resource_id)
where notice.detector = 'contract_review'
on conflict do nothing;
