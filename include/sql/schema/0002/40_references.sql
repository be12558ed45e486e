-- False while only a command has looked at the change, and no finding has told anyone of it.
alter table dqops.drift_verdicts add column is_reported boolean not null default true;
create index on dqops.drift_verdicts (resource_id) where not is_reported;
create index on dqops.drift_verdicts (resource_id) where breaking;

-- Each snapshot with its verdict, and whether it was right. Only a right one is ever a reference.
create view dqops.judged_snapshots as
select
    s.resource_id, s.version, s.revision, s.version_id, s.taken_at, s.stamp, s.fault, s.source, s.accepted_by,
    v.reference_version, v.reference_revision, v.verdict, v.gate, v.signature, v.breaking, v.changes, v.reason, v.marts,
    v.is_reported, facts.*,
    facts.status = 'accepted' and s.source <> 'gone' and (
        s.accepted_by is not null or (s.fault is null and not facts.needs_accept and not facts.is_blank)
    ) as is_right
from dqops.schema_snapshots as s
left join dqops.drift_verdicts as v using (resource_id, version, revision)
left join dqops.raw_table_versions as registered
    on (registered.resource_identity, registered.version) = (s.resource_id, s.version)
cross join lateral (
    select
        coalesce(registered.status, 'accepted') as status,
        -- As `Verdict.needs_accept`.
        (v.breaking and (coalesce(v.gate, 'G1') = 'G1' or (v.gate = 'G3' and v.changes @> '[{"code": "header_broken"}]')))
            is true as needs_accept,
        -- It has its reference's columns, and no values to compare.
        (s.source = 'none' and v.verdict = 'no_change' and s.accepted_by is null) is true as is_blank
) as facts;

-- For each resource, the breaking change in what went live, if nobody has accepted it and no later data has undone it.
create view dqops.open_changes as
select * from dqops.judged_snapshots as s
where s.breaking and s.needs_accept and s.accepted_by is null and s.status = 'accepted' and not exists (
    select from dqops.judged_snapshots as later
    where later.resource_id = s.resource_id and (later.version, later.revision) > (s.version, s.revision)
        and later.status = 'accepted' and later.source <> 'gone'
        and not (later.is_blank and s.changes @> '[{"kind": "semantic"}]')
);
