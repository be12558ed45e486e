-- name: sendings
-- Each time that files were sent for one of these submissions, the latest first.
select dqops.name_of('submission', subject)::bigint as id, decided_by as user, decided_at as at, detail -> 'files' as files
from dqops.decisions
where subject in (select 'submission::' || unnest(%(ids)s::bigint[])) and action = 'submit' and detail -> 'files' <> '{}'
order by decisions.id desc;
