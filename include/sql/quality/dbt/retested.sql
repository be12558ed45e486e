-- name: retested
-- Of these tests that failed in dbt, those that `dqops dbt test` reports: it has a finding open, or ran them later.
select unique_id
from unnest(%(tests)s::text[], %(times)s::timestamptz[], %(outcomes)s::text[]) as dbt (unique_id, ran_at, outcome)
where unique_id in (
    select finding_key from dqops.ingestion_findings where detector = 'contract_check' and resolved_at is null
) or exists (
    select from dqops.contract_runs as r join dqops.check_results as c on c.run = r.id
    where r.contract_id like 'dbt.%%' and r.started_at > dbt.ran_at and c.check_id = dbt.unique_id
        and c.status in ('pass', 'fail', dbt.outcome)
);
