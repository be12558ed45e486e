-- name: record
insert into dqops.stage_runs (stage, run_id, started_at, summary, error)
values (%(stage)s, %(run_id)s, %(started)s, %(summary)s, %(error)s);

-- name: failures
select from dqops.stage_runs where stage = %(stage)s and run_id = %(run_id)s and error is not null;
