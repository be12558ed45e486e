-- name: latest
-- For each subject, the latest run of a DAG that the board started for it.
select distinct on (subject) subject, substr(detail ->> 'run_id', length(%(dag)s::text) + 2) as run_id, decided_by, decided_at
from dqops.decisions
where subject = any(%(subjects)s) and action = 'run' and starts_with(detail ->> 'run_id', %(dag)s || '/')
order by subject, id desc;
