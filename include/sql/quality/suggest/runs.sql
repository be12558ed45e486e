-- name: open
insert into dqops.suggestion_runs (target, started_by, run_id) values (%(target)s, %(user)s, %(run_id)s) returning id;

-- name: move
update dqops.suggestion_runs set state = %(state)s where id = %(id)s and state = any(%(from)s);

-- name: close
update dqops.suggestion_runs set suggested = %(suggested)s, warnings = %(warnings)s where id = %(id)s;

-- name: fail
update dqops.suggestion_runs set state = 'failed', error = %(error)s where id = %(id)s and state = any(%(from)s);

-- name: latest
-- A run that was killed could not say so. It shows once a later run of its target has finished.
select
    id, target, case when was_killed then 'failed' else state end as state, started_by, started_at, suggested, warnings,
    case when was_killed then 'It was stopped before it finished.' else error end as error
from dqops.suggestion_runs as run, lateral (
    select run.state in ('pending', 'suggesting') and exists (
        select from dqops.suggestion_runs as later
        where later.id > run.id and later.target = run.target and later.suggested is not null
    ) as was_killed
) as known
order by id desc limit %(limit)s;
