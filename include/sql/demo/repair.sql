-- name: outcome
select
    (select max(days) from mart.passengers_by_line) as days,
    (
        select count(*) from dqops.alert_outbox as told
        join dqops.ingestion_findings as f on f.id = told.finding_id
        where f.resource_id = any(%(resources)s)
    ) as alerts;
