-- name: open
insert into dqops.suggestion_runs (target, started_by, run_id) values (%(target)s, %(user)s, %(run_id)s) returning id;

-- name: move
update dqops.suggestion_runs set state = %(state)s where id = %(id)s and state = any(%(from)s);

-- name: close
update dqops.suggestion_runs set suggested = %(suggested)s, warnings = %(warnings)s where id = %(id)s;

-- name: fail
update dqops.suggestion_runs set state = 'failed', error = %(error)s where id = %(id)s and state = any(%(from)s);

-- name: latest
select id, target, state, started_by, started_at, suggested, warnings, error
from dqops.suggestion_runs order by id desc limit %(limit)s;
