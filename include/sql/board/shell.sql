-- name: waiting
-- The counts beside the names of the sections. Every page pays for them, so each stops at the limit.
select
    (select count(*) from (
        select from dqops.open_findings
        where severity = 'critical' and muted_until is null and acknowledged_at is null limit %(limit)s
    ) as first) as findings,
    (select count(*) from (
        select from dqops.repairs where status in ('reported', 'proposed') limit %(limit)s
    ) as first) as repairs,
    (select count(*) from (
        select from dqops.suggestions where status = 'pending' limit %(limit)s
    ) as first) as suggestions;
