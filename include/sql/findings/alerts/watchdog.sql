-- name: last_heard
-- When the chain last reached its end; or, if it never has, when the timer began to watch for it.
select coalesce(
    (select max(finished_at) from dqops.stage_runs where stage = 'alert'),
    (select min(finished_at) from dqops.stage_runs where stage = 'alert_timer'),
    now()
);
