-- A person's latest decision on whether a resource belongs in the marts, and the version that was live then.
create table dqops.resource_decisions (
    resource_identity text primary key,
    action text not null check (action in ('retire', 'restore')),
    version_id bigint references dqops.raw_table_versions,
    decided_at timestamptz not null default now()
);

-- A resource is retired until it has a live version again.
create view dqops.retired_resources as
select resource_identity, version_id, decided_at as retired_at from dqops.resource_decisions as d
where action = 'retire'
    and not exists (select from dqops.live_versions as live where live.resource_identity = d.resource_identity);

-- Loading a retired resource's file again adds no version, so the one that it had becomes live again.
create function dqops.revive_retired() returns trigger language plpgsql as $$
begin
    insert into dqops.live_versions (resource_identity, version_id)
    select resource_identity, version_id from dqops.retired_resources
    where resource_identity = new.resource_identity and version_id is not null;
    return null;
end $$;
create trigger revive_retired after update on dqops.source_states
for each row when (new.outcome = 'unchanged') execute function dqops.revive_retired();

-- The resources that the ingest stage has loaded, which were therefore once in `sources/`. Only they can leave it.
create table dqops.declared_resources (resource_identity text primary key);

insert into dqops.declared_resources
select distinct record_key from dqops.ledger_attempts
where job = 'ingest' and run_id collate "default" in (select run_id from dqops.stage_runs where stage = 'ingest');

create function dqops.note_declared() returns trigger language plpgsql as $$
begin
    insert into dqops.declared_resources
    select s.resource_identity from dqops.source_states as s
    where not exists (select from dqops.declared_resources as d where d.resource_identity = s.resource_identity)
        and exists (
            select from dqops.ledger_attempts as a
            where a.job = 'ingest' and a.record_key = s.resource_identity collate "C" and a.run_id = new.run_id collate "C"
        )
    order by 1
    on conflict do nothing;
    return null;
end $$;
create trigger note_declared after insert on dqops.stage_runs
for each row when (new.stage = 'ingest') execute function dqops.note_declared();

-- A retired resource's stored verdicts and rejections open no finding, until someone tries to load it again.
create function dqops.skip_retired() returns trigger language plpgsql as $$
begin
    perform from dqops.retired_resources as r
    where r.resource_identity = new.resource_id
        and not exists (
            select from dqops.source_states as s where s.resource_identity = new.resource_id and s.tried_at > r.retired_at
        )
        and not exists (
            select from dqops.raw_table_versions as v
            where v.resource_identity = new.resource_id and v.registered_at > r.retired_at
        );
    return case when found then null else new end;
end $$;
create trigger skip_retired before insert on dqops.ingestion_findings for each row execute function dqops.skip_retired();
