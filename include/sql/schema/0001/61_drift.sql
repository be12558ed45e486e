-- A table's columns and values at one time. It outlives the table, so its provenance is copied in.
create table dqops.schema_snapshots (
    resource_id text not null,
    version integer not null, -- the registry's; for a watched table, one more each time that it is replaced
    revision integer not null, -- one more for each change that nobody registered
    version_id bigint unique references dqops.raw_table_versions on delete set null,
    taken_at timestamptz not null default now(),
    storage text,
    stamp text, -- while the table still has it, the table is not read again
    provenance jsonb not null,
    fault text, -- why its header is not healthy
    notes integer not null, -- rows of notes below its data
    source text not null, -- of its values: statistics, sample or none; or gone, if the table was
    profile json not null,
    accepted_by text, -- a person said that this is how the table is meant to be
    primary key (resource_id, version, revision)
);

-- The default compression takes longer than all the rest of storing a profile. Not every server is built with LZ4.
do $$
begin
    alter table dqops.schema_snapshots alter column profile set compression lz4;
exception when feature_not_supported then
    null;
end $$;

create table dqops.drift_verdicts (
    resource_id text not null,
    version integer not null,
    revision integer not null,
    reference_version integer not null,
    reference_revision integer not null,
    classified_at timestamptz not null default now(),
    verdict text not null check (verdict in ('no_change', 'exonerated', 'unattributable', 'unexplained')),
    gate text,
    abstained text[] not null,
    signature text,
    breaking boolean not null,
    changes jsonb not null,
    reason jsonb not null,
    marts text[] not null,
    primary key (resource_id, version, revision),
    foreign key (resource_id, version, revision) references dqops.schema_snapshots on delete cascade
);
create index on dqops.drift_verdicts (classified_at) where signature is not null;

create view dqops.latest_verdicts as
select verdict.*, snapshot.version_id, snapshot.fault, snapshot.accepted_by
from dqops.drift_verdicts as verdict
join dqops.schema_snapshots as snapshot using (resource_id, version, revision)
where not exists (
    select from dqops.drift_verdicts as later
    where later.resource_id = verdict.resource_id and (later.version, later.revision) > (verdict.version, verdict.revision)
);

-- The recurrence of each signature, as lane routing last measured it.
create table dqops.change_signatures (
    signature text primary key,
    occurrences integer not null,
    resources text[] not null,
    lane text not null check (lane in ('data', 'code')),
    measured_at timestamptz not null default now()
);
