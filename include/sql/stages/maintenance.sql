-- Each query names the rows of one table that are past their time.

-- name: check_samples
from dqops.check_samples where expires_at < now();

-- name: check_results
from dqops.check_results where run = any(array(
    select id from dqops.contract_runs where has_results and started_at < now() - make_interval(days => %(result_days)s)
));

-- name: check_looks
-- Each run renews its looks. One that a monthly contract has not renewed is of a table or of checks that are gone.
from dqops.check_looks where looked_at < now() - interval '35 days';

-- name: stage_runs
-- A stage's last run stays: the watchdog and the board ask for it.
from dqops.stage_runs
where finished_at < now() - make_interval(days => %(days)s)
    and id not in (select max(id) from dqops.stage_runs group by stage);

-- name: alert_messages
from dqops.alert_messages where sent_at < now() - make_interval(days => %(days)s);

-- name: query_analytics
from dqops.query_analytics where queried_at < now() - make_interval(days => greatest(%(days)s, 30));

-- name: mart_build_history
-- Expectations and the retry's back-off read a mart's recent builds, however old they are.
from dqops.mart_build_history where id in (
    select id from (
        select id, built_at, row_number() over (partition by mart_id, status order by id desc) as recency
        from dqops.mart_build_history
    ) as builds
    where recency > 100 and built_at < now() - make_interval(days => %(days)s)
);

-- name: suggestion_runs
from dqops.suggestion_runs
where started_at < now() - make_interval(days => %(days)s) and id not in (select run from dqops.suggestions);
