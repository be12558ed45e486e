-- What a person decided on the board, for a run of dqops_holds to carry out. The run's conf only names the row.
create table dqops.hold_requests (
    id bigint generated always as identity primary key,
    action text not null check (action in ('publish', 'restore')),
    resource_id text not null,
    target_id bigint not null, -- the hold to publish, or the build to restore
    requested_by text not null,
    requested_at timestamptz not null default now(),
    finished_at timestamptz,
    error jsonb -- why it was not carried out
);
create unique index on dqops.hold_requests (resource_id, action, target_id) where finished_at is null;
create index on dqops.hold_requests (resource_id, id);

-- What has newer data that is not served. A mart whose source lost a column is held with no candidate to publish.
create view dqops.held_resources as
select resource_id from dqops.holds where status = 'held'
union
select dqops.mart_resource(mart_id) from dqops.mart_definitions where last_refresh_status = 'held';

-- Each waiting hold, with the marts that lack its data because they are built from its resource, at any distance.
create view dqops.marts_behind_holds as
select h.id as hold_id, behind.mart_id
from dqops.marts_after(array(select resource_id from dqops.holds where status = 'held')) as behind
join dqops.holds as h on h.resource_id = behind.resource_id and h.status = 'held';
